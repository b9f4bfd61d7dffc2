// Spells the part of a typed block that a range of bytes lies in, such as `[3].hits`.
#pragma once

#include "base/text.h"
#include "labels/members.h"

struct block_part {
    uint64_t type, size;  // of the whole block, which is an array when it is longer than its type
    uint64_t first, last; // offsets inside it
    bool is_variable;
    bool is_lock; // stop before a library's own members, such as __data
};

// `path` holds the block's name. A heap block that wraps a struct, as make_shared's does, is
// renamed after that.
void add_field_path(struct text *path, const struct member_index *index, struct block_part part);
