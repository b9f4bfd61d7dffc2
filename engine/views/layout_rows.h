// Lays a type out as rows, from the catalog alone.
#pragma once

#include "labels/members.h"
#include "views/layout.h"

void layout_add_rows(struct layout *view, const struct member_index *index, const char *name,
                     uint64_t type);

// Whether the bytes at `*offset` in `outer` lie in an instance of `wanted`; makes it an offset
// there.
bool find_instance(const struct member_index *index, uint64_t outer, uint64_t wanted,
                   uint64_t *offset);
