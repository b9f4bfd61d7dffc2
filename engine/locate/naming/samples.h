// Gives a sample or a traced wait its stack and the names of its data, and writes it.
#pragma once

#include "locate/naming/naming.h"

void name_sample(struct naming *naming, struct sighting *sighting);
void name_resampled(struct naming *naming, struct sighting *sighting);
void name_wait(struct naming *naming, struct sighting *sighting);
void name_kernel_event(struct naming *naming, struct sighting *sighting);
