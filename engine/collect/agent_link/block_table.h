// The heap blocks and anonymous mappings that are live in one process, at the point up to which
// its log has been replayed.
//
// Threads' entries that are close in time may be replayed in the wrong order. So an address keeps
// a count of allocations less frees, which no order changes, and a block whose place in the order
// is in doubt loses its chain.
#pragma once

#include "collect/agent_link/link.h"

struct span { // when an entry was written
    uint64_t earliest, latest;
};

struct live_block {
    uint64_t start, size;
    uint64_t born;  // by this time at the latest
    uint32_t chain; // 0 when unknown
};

struct block_table;

struct block_table *block_table_create(void);
// What a child inherits from a fork. The two share their blocks as they do their pages: a stretch
// of addresses is copied when either changes it.
struct block_table *block_table_share(struct block_table *table);
void block_table_destroy(struct block_table *table); // accepts NULL

// 0 when the table has as many as it can hold.
uint32_t block_table_intern(struct block_table *table, const uint64_t *chain, size_t length);
size_t block_table_chain(const struct block_table *table, uint32_t id,
                         uint64_t chain[AGENT_CHAIN_LIMIT]);

void block_table_allocate(struct block_table *table, uint64_t start, uint64_t size, uint32_t chain,
                          struct span when);
void block_table_free(struct block_table *table, uint64_t start, struct span when);
void block_table_map(struct block_table *table, struct live_block mapping);
void block_table_unmap(struct block_table *table, uint64_t start, uint64_t size);

// The youngest block that holds the address, else the mapping that does.
bool block_table_find(const struct block_table *table, uint64_t address, struct live_block *found);
