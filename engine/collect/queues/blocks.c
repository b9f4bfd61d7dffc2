#include "collect/queues/blocks.h"

enum {
    POOLED_BYTES = 256 << 10, // several of the largest records
    FEWEST_BYTES = 1 << 10,
};

void pool_init(struct pool *pool, size_t limit) {
    *pool = (struct pool){.limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void pool_deinit(struct pool *pool) {
    ARRAY_EACH(block, &pool->all)
        free(*block);
    ARRAY_FREE(&pool->all);
    ARRAY_FREE(&pool->idle);
}

static struct block *allocate_block(size_t size) {
    return reallocate(NULL, sizeof(struct block) + size, 1);
}

// The one that was used last, whose pages are there and may still be cached.
static struct block *take_from_pool(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    if (!pool->idle.count) {
        ARRAY_PUSH(&pool->all, allocate_block(POOLED_BYTES));
        ARRAY_PUSH(&pool->idle, pool->all.items[pool->all.count - 1]);
    }
    struct block *block = pool->idle.items[--pool->idle.count];
    pthread_mutex_unlock(&pool->lock);
    pool->in_use += POOLED_BYTES;
    return block;
}

struct block *block_take(struct pool *pool, size_t size) {
    pool = size <= POOLED_BYTES ? pool : NULL;
    size = max_u64(size, pool ? POOLED_BYTES : FEWEST_BYTES);
    struct block *block = pool ? take_from_pool(pool) : allocate_block(size);
    *block = (struct block){.users = 1, .pool = pool, .size = size};
    return block;
}

void block_release(struct block *block) {
    if (!block || --block->users)
        return;
    struct pool *pool = block->pool;
    if (!pool) {
        free(block);
        return;
    }
    pool->in_use -= POOLED_BYTES;
    pthread_mutex_lock(&pool->lock);
    ARRAY_PUSH(&pool->idle, block);
    pthread_mutex_unlock(&pool->lock);
}
