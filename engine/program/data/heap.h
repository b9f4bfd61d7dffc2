// Names heap blocks: the site that allocated each, and its type.
#pragma once

#include "program/data/data.h"
#include "program/tracker.h"

struct heap_names *heap_names_create(void);
void heap_names_destroy(struct heap_names *names);
// Forgets what refers to modules, before one is closed.
void heap_names_forget_types(struct heap_names *names);

struct data_access {
    uint64_t pc, address, size; // 0 where unknown
};

// For an address without a symbol. Sets the datum's type and field where a variable points to it,
// and its site when the clues have a block. Returns the id in TABLE_BLOCKS, or 0.
uint64_t name_dynamic_data(struct space *space, const struct data_clues *clues,
                           struct data_access access, struct datum_row *datum);

bool is_allocator_name(const char *function);
