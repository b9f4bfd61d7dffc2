// The memory that entries wait in. A block has users, on any threads, and goes back to its pool
// with the last of them. One pool bounds all that waits in a recording.
#pragma once

#include "base/array.h"

#include <pthread.h>
#include <stdatomic.h>

struct block {
    atomic_size_t users;
    struct pool *pool; // NULL for one that is simply freed
    size_t size, used;
    uint8_t bytes[];
};

struct pool {
    size_t limit; // in bytes; for those who fill blocks to keep to
    atomic_size_t in_use;
    pthread_mutex_t lock; // guards the rest
    ARRAY(struct block *) all, idle;
};

void pool_init(struct pool *pool, size_t limit);
void pool_deinit(struct pool *pool); // frees even the blocks that are in use

// The part of its limit that is free.
static inline double pool_room(const struct pool *pool) {
    return 1 - (double)pool->in_use / (double)pool->limit;
}

// An empty block of at least `size` bytes, with one user. `pool` may be NULL.
struct block *block_take(struct pool *pool, size_t size);
void block_release(struct block *block); // accepts NULL

static inline struct block *block_share(struct block *block) {
    atomic_fetch_add_explicit(&block->users, 1, memory_order_relaxed);
    return block;
}

// Asks for all the lines at once, where reading them in turn would wait for each.
static inline void prefetch_bytes(const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch(bytes + at);
}
