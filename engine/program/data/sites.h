// Finds where the program itself allocated a block, and what that code says of its type.
#pragma once

#include "program/data/clues.h"
#include "program/data/receivers.h"

struct site {
    uint64_t row;
    struct type *element; // what an allocator was asked for
    struct receiver receiver;
    uint64_t return_address; // into the program's own code
};

struct site describe_site(struct space *space, const struct heap_block *block);
bool may_allocate_for_caller(struct space *space, uint64_t return_address);
