// Learns the type of memory that has no symbol from the variables that point to it.
#pragma once

#include "program/data/typed_object.h"
#include "program/process/space.h"

// The outermost object at `address` that a variable in scope points to. With a heap block in the
// clues, it may be a later element of an array that the variable points into.
struct typed_object find_pointed_object(struct space *space, const struct data_clues *clues,
                                        uint64_t pc, uint64_t address);
// The same for a lock, which the function that waits knows only as a lock: its callers are asked.
struct typed_object find_object_with_lock(struct space *space, const struct data_clues *clues,
                                          uint64_t address);
