// Chooses among the objects that pointers say lie at an address.
#pragma once

#include "program/data/clues.h"
#include "program/data/types.h"

struct typed_object {
    struct type *type; // NULL when none was found
    uint64_t start;
    bool fills_block; // it was reached as an element of an array that is the whole block
};

// A struct says more than a pointer to one of its members, and a whole more than its part.
void keep_outermost(struct typed_object *best, struct typed_object other);
// Keeps `best` as the outermost object at `address` of those that the offered pointers lead to.
void offer_pointer(struct typed_object *best, const struct data_clues *clues, uint64_t address,
                   struct type *target, uint64_t value);
