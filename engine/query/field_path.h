// Spells the part of a typed block that a range of bytes lies in, such as `[3].hits`.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "store/catalog.h"

struct member_index { // a zeroed one is built at its first use
    const struct catalog *catalog;
    number_list members; // ids, by owner and then by offset
    bool is_built;
};

struct block_part {
    uint64_t type, size;  // of the whole block, which is an array when it is longer than its type
    uint64_t first, last; // offsets inside it
    bool is_variable;
    bool is_lock; // stop before a library's own members, such as __data
};

// `path` holds the block's name. A heap block that wraps a struct, as make_shared's does, is
// renamed after that.
void add_field_path(struct text *path, struct member_index *index, struct block_part part);
