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

// What an allocation's call says of its type. Each gives NULL when it says nothing.
// The element type of an allocator such as std::allocator<T> or make_unique, round the call:
struct type *allocator_type(struct space *space, uint64_t return_address);
// What the variable that receives the call's result points to:
struct type *result_type(struct space *space, uint64_t return_address);
