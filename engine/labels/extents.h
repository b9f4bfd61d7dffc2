// Finds which of many address ranges overlap a given one.
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct extent {
    uint64_t first, last; // both inside it
    uint64_t id;
    uint64_t reach; // set by extents_index
};

typedef ARRAY(struct extent) extent_list;

// Adds `size` bytes from `start`, up to the end of the address space. An empty range has one byte.
void extents_add(extent_list *extents, uint64_t start, uint64_t size, uint64_t id);
void extents_index(extent_list *extents); // after the last one is added

// Visits them in order of address, until the visitor returns false.
typedef bool extent_visitor(void *context, const struct extent *extent);
void extents_visit(const extent_list *extents, uint64_t first, uint64_t last, extent_visitor *visit,
                   void *context);

static inline uint64_t last_byte_of(uint64_t start, uint64_t size) {
    return start + min_u64(size ? size - 1 : 0, UINT64_MAX - start);
}
