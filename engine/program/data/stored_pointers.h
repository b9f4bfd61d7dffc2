// Types an address by pointers that are kept in memory: in the globals that the sampled function
// mentions, or in the structs that its variables point to. For `shared->hits++` and
// `worker->stats->hits++`, the compiler describes no variable that holds the base register.
#pragma once

#include "program/data/holders.h"
#include "program/data/typed_object.h"

// Adds the function's globals to `holders`, and offers the pointers in them, and in what
// those lead to, for `best`.
// They are read from the live process, so only one that agrees with the access is believed.
void offer_stored_pointers(struct space *space, holder_list *holders,
                           const struct data_clues *clues, uint64_t pc, uint64_t address,
                           struct typed_object *best);
