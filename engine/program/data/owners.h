// Finds the variable or member that points to an array, from the sampled thread's frames. Where the
// heap is not followed, that pointer and the allocator's own header also give the array's bounds.
#pragma once

#include "program/data/clues.h"
#include "program/data/holders.h"

struct owner {
    uint64_t start, size; // of the block; a size of 0 when none was found
    struct type *type;    // of its elements, or NULL
    struct text name;
    enum name_rank rank;
    // Failing that, a pointer to the structs over which the access strides.
    struct type *strided;
    uint64_t strided_start;
};

// `site` is the address of the code that allocated the clues' block, or 0. The caller frees the
// name.
struct owner find_owner(struct space *space, const struct data_clues *clues,
                        struct data_access access, uint64_t site);
