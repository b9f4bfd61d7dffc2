// Writes a thread's allocations and frees into the heap log.
#include "agent/agent.h"

// Reading the clock costs more than malloc does, so it is rationed: a thread earns one reading for
// each STAMP_COST of time, and may save up STAMP_SAVINGS. Without any, it makes do with one for
// each UNSTAMPED_RUN entries.
#define STAMP_COST MICROSECOND
#define STAMP_SAVINGS (256 * MICROSECOND)
#define PATIENCE (250 * MILLISECOND) // for a free chunk

enum {
    UNSTAMPED_RUN = 32,
    LONGEST_ENTRY = 2 + CHAIN_LIMIT,
    CHUNK_LIMIT = CHUNK_WORDS - LONGEST_ENTRY - 2, // leaves room for a stamp before and after
};

static void append_stamp(uint64_t time) {
    this_thread.chunk->words[this_thread.log_count++] =
        log_word(LOG_STAMP, time - agent.channel->epoch, 0);
}

static void seal_chunk(void) {
    struct log_chunk *chunk = this_thread.chunk;
    if (!chunk)
        return;
    append_stamp(agent_now());
    atomic_store_explicit(&chunk->count, this_thread.log_count, memory_order_release);
    atomic_store_explicit(&chunk->sealed, true, memory_order_release);
    this_thread.chunk = NULL;
    this_thread.log_count = this_thread.log_limit = 0;
}

void seal_chunk_of_thread(void) {
    if (!enter_allocator())
        return;
    seal_chunk();
    leave_allocator();
}

static inline void publish(unsigned words) {
    this_thread.log_count += words;
    // Release: the words are written before the recorder counts them.
    atomic_store_explicit(&this_thread.chunk->count, this_thread.log_count, memory_order_release);
    if (UNLIKELY(this_thread.ended))
        seal_chunk();
}

// The lowest, so that few pages are ever touched.
static struct log_chunk *take_free_chunk(void) {
    for (size_t i = 0; i < CHUNK_COUNT / 64; i++) {
        _Atomic uint64_t *taken = &agent.log->taken[i];
        for (uint64_t bits = *taken; ~bits;) {
            int bit = __builtin_ctzll(~bits);
            if (!may_use_item(PART_CHUNKS, 64 * i + bit))
                return NULL;
            if (atomic_compare_exchange_weak(taken, &bits, bits | UINT64_C(1) << bit))
                return &agent.log->chunks[64 * i + bit];
        }
    }
    return NULL;
}

// One lost entry puts every block in doubt, so a short wait is the lesser harm.
static struct log_chunk *wait_for_chunk(void) {
    uint64_t start = agent_now(), waited = 0;
    struct log_chunk *chunk = NULL;
    bool has_few = allowed_items(PART_CHUNKS) < CHUNK_COUNT;
    while (!chunk && !agent.log->overflowed && !agent_is_closed()) {
        check_recorder();
        if (has_few)
            agent.log->starved = true;
        KERNEL(nanosleep, &(struct timespec){.tv_nsec = MILLISECOND / 2}, NULL);
        chunk = take_free_chunk();
        waited = agent_now() - start;
        if (!chunk && waited > PATIENCE)
            agent.log->overflowed = true;
    }
    if (!chunk && has_few) // its threads hold them all, and would wait again and again
        *agent.features &= ~FEATURE_HEAP;
    agent.channel->heap_delay += waited;
    return chunk;
}

static bool replace_chunk(void) {
    seal_chunk();
    if (agent_is_closed() || agent.log->overflowed)
        return false;
    KEEP_ERRNO;
    struct log_chunk *chunk = take_free_chunk();
    if (!chunk && !(chunk = wait_for_chunk()))
        return false;
    adopt_thread();
    chunk->owner = owner_of(agent.pid, this_thread.tid);
    chunk->sequence = agent.log->sequence++;
    this_thread.chunk = chunk;
    this_thread.log_limit = CHUNK_LIMIT;
    return true;
}

static __attribute__((noinline)) uint64_t *reserve_stamped(void) {
    if (this_thread.log_count >= this_thread.log_limit && !replace_chunk())
        return NULL;
    uint64_t now = agent_now();
    append_stamp(now);
    uint64_t debt = this_thread.stamp_debt;
    debt = (debt + STAMP_SAVINGS < now ? now - STAMP_SAVINGS : debt) + STAMP_COST;
    this_thread.unstamped_left = debt > now ? UNSTAMPED_RUN : 0;
    this_thread.stamp_debt = debt > now ? now : debt;
    return this_thread.chunk->words + this_thread.log_count;
}

// Room for one entry, or NULL.
static inline uint64_t *reserve(void) {
    if (UNLIKELY(!this_thread.unstamped_left || this_thread.log_count >= this_thread.log_limit))
        return reserve_stamped();
    this_thread.unstamped_left--;
    return this_thread.chunk->words + this_thread.log_count;
}

static void log_at(uint64_t time, uint64_t word) {
    if (!replace_chunk())
        return;
    append_stamp(time);
    this_thread.chunk->words[this_thread.log_count] = word;
    publish(1);
}

void log_begin(uint32_t parent_pid, uint64_t time) {
    log_at(time, log_word(LOG_BEGIN, parent_pid, 0));
}

uint64_t log_fork(void) {
    if (!enter_allocator())
        return agent_now();
    seal_chunk(); // so that all of this thread's blocks are older than the fork
    uint64_t time = agent_now();
    log_at(time, log_word(LOG_FORK, 0, 0));
    leave_allocator();
    return time;
}

void log_block(enum log_operation operation, const void *start, size_t size, uint64_t caller) {
    uint64_t *entry = reserve();
    if (!entry)
        return;
    this_thread.last_block = start;
    entry[2] = caller;
    unsigned depth = LIKELY(is_plain_site(caller)) ? 1 : collect_callers(caller, entry + 2);
    entry[0] = log_word(operation, (uintptr_t)start, 1 + depth);
    entry[1] = size;
    publish(2 + depth);
}

void log_free(const void *start) {
    uint64_t *entry = reserve();
    if (!entry)
        return;
    entry[0] = log_word(LOG_FREE, (uintptr_t)start, 0);
    publish(1);
}

void log_unmap(const void *start, size_t size) {
    uint64_t *entry = reserve();
    if (!entry)
        return;
    entry[0] = log_word(LOG_UNMAP, (uintptr_t)start, 1);
    entry[1] = size;
    publish(2);
}
