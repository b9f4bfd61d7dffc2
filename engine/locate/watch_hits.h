// What write watchpoints need of the decoder: an event for each hit, and lines worth watching.
#pragma once

#include "locate/locator.h"

// The sighting has the thread's registers at the hit, and `size` bytes at `word` were watched.
// Passes it on as an ENTRY_SAMPLE of KIND_WATCH.
void locate_watch_hit(const struct locator *locator, struct sighting *sighting, uint64_t word,
                      uint64_t size);

// For a located sample: guesses where the plain stores before it went, in its function or before
// the call of that. Returns how many addresses there are.
size_t guess_earlier_stores(const struct locator *locator, const struct sighting *sighting,
                            uint64_t *addresses, size_t most);
