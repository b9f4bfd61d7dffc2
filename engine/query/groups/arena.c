#include "query/groups/arena.h"

#include "base/array.h"
#include "base/recovery.h"
#include "base/text.h"
#include "query/groups/free_memory.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
    FIRST_SLAB = 512 << 10, // on small pages, of which a small query touches few
    LARGEST_SLAB = 16 << 20,
    UNASKED_BYTES = 8 << 20, // up to here, not worth reading /proc for
};

struct slab {
    char *start;
    size_t size;
};

struct arena {
    pthread_mutex_t lock;
    ARRAY(struct slab) slabs;
    char *next;
    size_t left;
    uint64_t used, limit;
};

struct arena *arena_create(uint64_t limit) {
    struct arena *arena = NEW(struct arena);
    pthread_mutex_init(&arena->lock, NULL);
    arena->limit = limit;
    return arena;
}

void arena_destroy(struct arena *arena) {
    ARRAY_EACH(slab, &arena->slabs)
        munmap(slab->start, slab->size);
    ARRAY_FREE(&arena->slabs);
    pthread_mutex_destroy(&arena->lock);
    free(arena);
}

static struct error *exhausted(uint64_t available) {
    struct error *error = error_new("the query needs more than the %s of memory that it can have",
                                    show_bytes(available).text);
    error->system_code = ENOMEM;
    return error;
}

static void settle_limit(struct arena *arena) {
    if (!arena->limit)
        arena->limit = arena->used + free_memory("") / 4 * 3 + 1;
}

static struct error *charge(struct arena *arena, uint64_t size) {
    if (arena->used + size > UNASKED_BYTES)
        settle_limit(arena);
    if (arena->limit && size > arena->limit - arena->used)
        return exhausted(arena->limit);
    arena->used += size;
    return NULL;
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static struct error *add_slab(struct arena *arena, size_t wanted) {
    bool huge = arena->slabs.count || wanted > FIRST_SLAB;
    size_t size = FIRST_SLAB, slack = huge ? HUGE_PAGE : 0;
    if (huge)
        size = round_up(max_u64(wanted, min_u64(arena->used / 2, LARGEST_SLAB)), HUGE_PAGE);
    TRY(charge(arena, size + slack));
    char *start =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return exhausted(arena->used - size - slack);
    ARRAY_PUSH(&arena->slabs, (struct slab){start, size + slack});
    arena->next = start;
    arena->left = size;
    if (huge) {
        arena->next += -(uintptr_t)start % HUGE_PAGE;
        madvise(arena->next, size, MADV_HUGEPAGE);
    }
    return NULL;
}

struct error *arena_take(struct arena *arena, size_t size, void **out) {
    size = round_up(size, CACHE_LINE);
    recoverable_lock(&arena->lock);
    struct error *error = size > arena->left ? add_slab(arena, size) : NULL;
    if (!error) {
        *out = arena->next;
        arena->next += size;
        arena->left -= size;
    }
    recoverable_unlock(&arena->lock);
    return error;
}

uint64_t arena_used(struct arena *arena) {
    recoverable_lock(&arena->lock);
    uint64_t used = arena->used;
    recoverable_unlock(&arena->lock);
    return used;
}

uint64_t arena_room(struct arena *arena) {
    recoverable_lock(&arena->lock);
    settle_limit(arena);
    uint64_t room = arena->limit - arena->used;
    recoverable_unlock(&arena->lock);
    return room;
}

struct error *arena_charge(struct arena *arena, uint64_t size) {
    recoverable_lock(&arena->lock);
    struct error *error = charge(arena, size);
    recoverable_unlock(&arena->lock);
    return error;
}
