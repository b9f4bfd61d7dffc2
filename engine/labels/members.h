// Finds the members of the catalog's types.
#pragma once

#include "base/array.h"
#include "store/catalog.h"

struct member_index { // the catalog's members, by owner and offset
    const struct catalog *catalog;
    number_list ids;
};

void member_index_init(struct member_index *index, const struct catalog *catalog);
void member_index_deinit(struct member_index *index);

// The position of a type's first member. The others follow it.
size_t first_member(const struct member_index *index, uint64_t owner);
// NULL where the position holds no member of this owner.
const struct member_row *member_at(const struct member_index *index, uint64_t owner,
                                   size_t position);

// A type's name without struct, class or union.
const char *without_keyword(const char *name);
