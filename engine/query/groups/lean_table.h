// One worker's lean tuples, in slots that their keys lead straight to.
//
// A page has the slots of 2^page_bits keys in a row, and a small hash table finds the page. So keys
// that lie close, as addresses do, take a word or two each and one cache miss to reach.
#pragma once

#include "base/key_index.h"
#include "query/groups/arena.h"
#include "query/groups/lean_tuple.h"

// Where the tuples go that a table cannot hold. Their values may have any size.
struct overflow {
    struct error *(*add)(void *context, const uint64_t *const *columns, size_t count);
    void *context;
};

struct lean_paging {
    unsigned page_bits;
    size_t page_limit;
    bool is_whole; // it has a page for every possible key from the start, in order
};

struct lean_table { // a zeroed one is closed
    const struct lean_layout *layout;
    struct lean_paging paging;
    struct key_index pages; // by `key >> page_bits`
    uint64_t *slots;        // page 0 takes the tuples that have no page, and is never read
    uint64_t *left_over;    // room for a batch of those
};

MUST_CHECK struct error *lean_table_open(struct lean_table *table, const struct lean_layout *layout,
                                         struct lean_paging paging, struct arena *arena);
void lean_table_close(struct lean_table *table);

// Adds up to BATCH_ROWS tuples, and says how many found no page.
MUST_CHECK struct error *lean_table_add(struct lean_table *table, const uint64_t *const *columns,
                                        size_t count, struct overflow overflow, size_t *pageless);
// Passes on every tuple, and closes the table.
MUST_CHECK struct error *lean_table_drain(struct lean_table *table, struct overflow overflow);

static inline uint64_t *lean_table_page(const struct lean_table *table, size_t number) {
    return table->slots + (number << table->paging.page_bits) * table->layout->stride;
}

// Passes on one word of a slot as a full tuple.
MUST_CHECK struct error *overflow_word(struct overflow overflow, const struct lean_layout *layout,
                                       uint64_t key, size_t word, uint64_t contents);
MUST_CHECK struct error *overflow_tuple(struct overflow overflow, struct tuple_shape shape,
                                        const uint64_t *tuple);
