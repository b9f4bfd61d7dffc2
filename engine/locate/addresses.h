// Derives and checks a sighting's address, and passes the sighting on.
#pragma once

#include "locate/locator.h"

// For an interrupt that lands after the instruction it waited for: derives the address.
void locate_timed_sample(struct locator *locator, struct sighting *sighting);
// For a sample that has its address, or none. `is_precise`: PC is the instruction that caused it.
void locate_sample(struct locator *locator, struct sighting *sighting, bool is_precise);
// For a sample with SPACE whose `access` a breakpoint has completed, or failed to.
void locate_resampled(struct locator *locator, struct sighting *sighting);
