// Remembers the arrays whose owners were found, and keeps the searches for them few.
#pragma once

#include "program/data/owners.h"
#include "program/data/typed_object.h"

// Whether a search from this instruction is worth its cost now. Say afterwards how it went.
bool may_search(struct space *space, uint64_t pc);
void note_search(struct space *space, uint64_t pc, bool was_useful);

struct found_array {
    struct heap_block block; // without a chain
    struct type *type;       // of its elements, or NULL
    char *name;              // or NULL
    enum name_rank rank;
    uint64_t uses, seen_from; // the second has a bit for the hash of each instruction
};

// For a heap that is not followed: the array at the address, or NULL. Valid until the next call.
const struct found_array *find_array(struct space *space, const struct data_clues *clues,
                                     struct data_access access);
// The element that find_array's last search from this instruction found by its stride, if any.
struct typed_object find_strided_element(struct space *space, struct data_access access);
