// Finds the variable that receives an allocation by where it is written in the source. That still
// works when the compiler has kept the variable nowhere, or hides it deep in a container.
#pragma once

#include "program/data/receivers.h"

// `frame` is the program's own at the call. `element` is what a container was allocating, or NULL.
void find_declared_receiver(struct space *space, uint64_t return_address, struct frame_row frame,
                            const struct type *element, struct receiver *receiver);
