// The agent's link sends a wait's stack with its first slice, and seldom with a later one, as there
// are ten a second for each waiting thread. So a named slice is kept, for the next ones to copy.
#pragma once

#include "base/map.h"
#include "store/event.h"

void long_waits_keep(struct map *waits, const struct event *slice);
// Adds the stack and the names of data, if an earlier slice of this wait is known.
void long_waits_complete(struct map *waits, struct event *slice);
// For a wait's last slice.
void long_waits_forget(struct map *waits, const struct event *slice);
void long_waits_deinit(struct map *waits);
