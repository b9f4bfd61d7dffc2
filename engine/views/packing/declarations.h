// The catalog's types, spelled in C.
#pragma once

#include "base/text.h"
#include "labels/members.h"

// `struct node`, or `Node` where the name looks like a class's or a typedef's.
void add_type_name(struct text *text, const char *name);
// `long counts[4]`, without a semicolon. `depth` is how far lines after the first are indented.
void add_declaration(struct text *text, const struct member_index *index,
                     const struct member_row *member, unsigned depth);
// The least that the type's scalars need. DWARF seldom says more.
uint64_t natural_alignment(const struct member_index *index, uint64_t type);
