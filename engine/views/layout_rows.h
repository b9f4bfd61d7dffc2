// Lays a type out as rows, from the catalog alone.
#pragma once

#include "labels/members.h"
#include "views/costs.h"

enum {
    LAYOUT_ROWS_LIMIT = 20000,
    LAYOUT_DEPTH_LIMIT = 32
};

struct layout_row {
    const char *name; // the catalog's; NULL for a hole
    uint64_t type;
    size_t depth, parent;          // the first row is the whole, and its own parent
    uint64_t bit_offset, bit_size; // inside an array, of its first element
    bool overlaps;                 // shares bytes with a sibling: a union's member, a bit-field
    struct cost cost;
    uint64_t reads, writes, threads; // samples; an update counts in both
};

typedef ARRAY(struct layout_row) layout_rows; // each followed by its own fields

void layout_add_rows(layout_rows *rows, const struct member_index *index, const char *name,
                     uint64_t type);

// Whether the bytes at `*offset` in `outer` lie in an instance of `wanted`; makes it an offset
// there.
bool find_instance(const struct member_index *index, uint64_t outer, uint64_t wanted,
                   uint64_t *offset);
