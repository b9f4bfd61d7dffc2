// The workers' lean tables as one. Each page is added up in the first table that has it.
#pragma once

#include "query/groups/lean_table.h"

struct lean_copy { // of a page
    uint64_t *slots;
    size_t next; // the place of another in `copies`, or 0
};

struct lean_union { // a zeroed one is empty
    const struct lean_layout *layout;
    unsigned page_bits;
    struct key_index pages;
    ARRAY(struct lean_copy) firsts; // by the page's number, from 1
    ARRAY(struct lean_copy) copies; // from 1
};

void lean_union_deinit(struct lean_union *all);
// The tables must have pages of one size. Their slots outlive them.
void lean_union_include(struct lean_union *all, const struct lean_table *table);

// The pages are shared out among tasks, which may run at once.
size_t lean_union_tasks(const struct lean_union *all);
// Adds up a task's pages, and counts the slots in use.
MUST_CHECK struct error *lean_union_merge(const struct lean_union *all, size_t task,
                                          struct overflow overflow, uint64_t *used);
// Moves into the full tuple what the pages have of its key. False when they have nothing.
bool lean_union_take(const struct lean_union *all, uint64_t *tuple);
// Hands a task's tuples to the visitor in full, a few at a time.
MUST_CHECK struct error *lean_union_visit(const struct lean_union *all, size_t task,
                                          const struct tuple_visitor *visitor, unsigned worker);
