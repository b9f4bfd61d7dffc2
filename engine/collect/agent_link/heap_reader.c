#include "collect/agent_link/heap_reader.h"

#include "collect/agent_link/liveness.h"
#include "collect/agent_link/log_merge.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

_Static_assert(CHAIN_LIMIT == AGENT_CHAIN_LIMIT, "a block holds a whole chain");

#define LOOK_INTERVAL (4 * MILLISECOND)
#define LATEST_CHILD (10 * SECOND) // after its fork, which may have failed

enum {
    OPEN_LIMIT = CHUNK_COUNT - 1024,
    REPLAY_STEP = 256, // chunks between looks, and between turns for the thread that asks
    BUSY_STRIDE = 61,  // one allocation in this many has its site examined
    BUSY_LIMIT = 64,
};

struct heap_process {
    uint32_t pid;
    struct block_table *table;
    uint64_t gone_at; // or 0
};

struct busy_site {
    uint32_t pid;
    size_t length;
    uint64_t chain[CHAIN_LIMIT];
};

struct heap_reader {
    struct heap_log *log;
    pthread_t thread;
    _Atomic bool stopping;
    _Atomic unsigned askers;
    _Atomic uint64_t gaps;

    pthread_mutex_t lock; // for all that follows
    struct log_merge *merge;
    struct map processes; // pid -> struct heap_process
    struct heap_process *recent;
    struct map forks; // (pid, time) -> the block table that awaits the child
    uint64_t trusted_from, next_sweep;
    int until_examined;
    size_t busy_count;
    struct busy_site busy[BUSY_LIMIT];
};

static struct heap_process *find_process(struct heap_reader *reader, uint32_t pid) {
    if (reader->recent && reader->recent->pid == pid)
        return reader->recent;
    const struct map_entry *entry = map_find(&reader->processes, pid, 0);
    return entry ? reader->recent = entry->pointer : NULL;
}

static void drop_process(struct heap_reader *reader, uint32_t pid) {
    struct heap_process *process = find_process(reader, pid);
    if (!process)
        return;
    map_remove(&reader->processes, pid, 0);
    block_table_destroy(process->table);
    free(process);
    reader->recent = NULL;
}

static struct block_table *take_fork(struct heap_reader *reader, uint32_t pid, uint64_t time) {
    const struct map_entry *entry = map_find(&reader->forks, pid, time);
    struct block_table *table = entry ? entry->pointer : NULL;
    map_remove(&reader->forks, pid, time);
    return table;
}

// The parent may free blocks that the child still has, before the child has logged anything.
static void keep_for_child(struct heap_reader *reader, uint32_t pid, struct block_table *table,
                           uint64_t time) {
    struct map_entry *entry = map_insert(&reader->forks, pid, time, NULL);
    entry->pointer = entry->pointer ?: block_table_share(table);
}

static void sweep_forks(struct heap_reader *reader, uint64_t time) {
    AUTO_ARRAY ARRAY(struct map_entry) stale = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&reader->forks, entry));)
        if (entry->subkey + LATEST_CHILD < time)
            ARRAY_PUSH(&stale, *entry);
    ARRAY_EACH(entry, &stale)
        block_table_destroy(take_fork(reader, (uint32_t)entry->key, entry->subkey));
}

static struct block_table *begin_process(struct heap_reader *reader, uint32_t pid,
                                         uint32_t parent_pid, uint64_t time) {
    struct heap_process *process = NEW(struct heap_process);
    process->pid = pid;
    process->table = take_fork(reader, parent_pid, time) ?: block_table_create();
    drop_process(reader, pid);
    map_insert(&reader->processes, pid, 0, NULL)->pointer = process;
    return process->table;
}

static struct block_table *table_of(struct heap_reader *reader, uint32_t pid) {
    const struct heap_process *process = find_process(reader, pid);
    return process ? process->table : begin_process(reader, pid, 0, 0);
}

// Drops those that were gone by `time`; with UINT64_MAX, all.
static void sweep_processes(struct heap_reader *reader, uint64_t time) {
    AUTO_ARRAY number_list ended = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&reader->processes, entry));) {
        struct heap_process *process = entry->pointer;
        if (time == UINT64_MAX || (process->gone_at && process->gone_at < time))
            ARRAY_PUSH(&ended, process->pid);
        else if (!process->gone_at && process_is_gone(process->pid))
            process->gone_at = monotonic_now();
    }
    ARRAY_EACH(pid, &ended)
        drop_process(reader, (uint32_t)*pid);
    sweep_forks(reader, time);
}

static _Atomic uint64_t *plain_site_slot(struct heap_reader *reader, uint64_t return_address) {
    return &reader->log->plain_sites[spread_bits(return_address, PLAIN_SITE_COUNT)];
}

static void note_site(struct heap_reader *reader, uint32_t pid, const struct log_entry *entry) {
    if (--reader->until_examined > 0)
        return;
    reader->until_examined = BUSY_STRIDE;
    uint64_t outermost = entry->chain[entry->chain_length - 1];
    if (reader->busy_count == BUSY_LIMIT || *plain_site_slot(reader, outermost) == outermost)
        return;
    struct busy_site *site = &reader->busy[reader->busy_count++];
    site->pid = pid;
    site->length = entry->chain_length;
    memcpy(site->chain, entry->chain, site->length * sizeof *site->chain);
}

static void add_block(struct block_table *table, const struct log_entry *entry, struct span when) {
    uint32_t chain = block_table_intern(table, entry->chain, entry->chain_length);
    if (entry->operation == LOG_MAP)
        block_table_map(table, (struct live_block){entry->value, entry->size, when.latest, chain});
    else
        block_table_allocate(table, entry->value, entry->size, chain, when);
}

static void apply_run(void *context, struct log_run run) {
    struct heap_reader *reader = context;
    if (run.when.earliest < reader->trusted_from)
        return;
    struct block_table *table = table_of(reader, run.pid);
    for (struct log_entry entry; log_run_next(&run, &entry);) {
        if (entry.chain_length) {
            note_site(reader, run.pid, &entry);
            // A temporary, the commonest block of all, changes nothing.
            if (!log_run_take_free(&run, entry.value))
                add_block(table, &entry, run.when);
        } else if (entry.operation == LOG_FREE) {
            block_table_free(table, entry.value, run.when);
        } else if (entry.operation == LOG_UNMAP) {
            block_table_unmap(table, entry.value, entry.size);
        } else if (entry.operation == LOG_FORK) {
            keep_for_child(reader, run.pid, table, run.when.latest);
        } else if (entry.operation == LOG_BEGIN) {
            table = begin_process(reader, run.pid, (uint32_t)entry.value, run.when.latest);
        }
    }
}

// Frees were lost, so no block that is older than now can be trusted.
static void recover_from_overflow(struct heap_reader *reader) {
    reader->gaps += reader->trusted_from != UINT64_MAX;
    reader->trusted_from = UINT64_MAX;
    log_merge_replay(reader->merge, UINT64_MAX, 0, apply_run, reader);
    sweep_processes(reader, UINT64_MAX);
    if (log_merge_open_chunks(reader->merge) > OPEN_LIMIT)
        return; // too many threads: they would only have to wait again
    reader->log->overflowed = false;
    reader->trusted_from = monotonic_now();
}

static void look(struct heap_reader *reader) {
    log_merge_look(reader->merge);
    if (reader->log->overflowed)
        recover_from_overflow(reader);
}

// Returns whether there is more to do at once.
static bool relieve_log(struct heap_reader *reader) {
    pthread_mutex_lock(&reader->lock);
    look(reader);
    size_t backlog = log_merge_backlog(reader->merge);
    size_t limit = (CHUNK_COUNT - log_merge_open_chunks(reader->merge)) / 2;
    if (atomic_exchange(&reader->log->starved, false))
        limit = 0;
    if (backlog > limit)
        log_merge_replay(reader->merge, UINT64_MAX, backlog - min_u64(REPLAY_STEP, backlog - 1),
                         apply_run, reader);
    pthread_mutex_unlock(&reader->lock);
    return backlog > limit;
}

static void *watch_log(void *context) {
    struct heap_reader *reader = context;
    while (!reader->stopping) {
        uint64_t rest = !relieve_log(reader) ? LOOK_INTERVAL : reader->askers ? MILLISECOND : 0;
        if (rest)
            nanosleep(&(struct timespec){.tv_nsec = (long)rest}, NULL);
    }
    return NULL;
}

static void free_reader(struct heap_reader *reader) {
    sweep_processes(reader, UINT64_MAX);
    map_deinit(&reader->processes);
    map_deinit(&reader->forks);
    log_merge_destroy(reader->merge);
    free(reader);
}

struct error *heap_reader_create(struct heap_log *log, uint64_t epoch,
                                 struct heap_reader **created) {
    struct heap_reader *reader = NEW(struct heap_reader);
    reader->log = log;
    reader->merge = log_merge_create(log, epoch);
    pthread_mutex_init(&reader->lock, NULL);
    sigset_t all, before; // signals are for the caller's threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&reader->thread, NULL, watch_log, reader);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        free_reader(reader);
        errno = failure;
        return error_errno("cannot start a thread to follow the heap");
    }
    *created = reader;
    return NULL;
}

void heap_reader_destroy(struct heap_reader *reader) {
    if (!reader)
        return;
    reader->stopping = true;
    pthread_join(reader->thread, NULL);
    free_reader(reader);
}

uint64_t heap_reader_gaps(const struct heap_reader *reader) {
    return reader->gaps;
}

// Takes the lock, and brings the tables up to `time`.
static void lock_at(struct heap_reader *reader, uint64_t time) {
    reader->askers++;
    pthread_mutex_lock(&reader->lock);
    reader->askers--;
    if (time > log_merge_looked_at(reader->merge) || reader->log->overflowed)
        look(reader);
    log_merge_replay(reader->merge, time, 0, apply_run, reader);
}

struct search {
    struct block_table *table;
    uint64_t address;
    struct live_block block; // of size 0 while there is none
    bool in_doubt;
};

// A block that may or may not have been made by the sample's time is good enough, as long as every
// other that could have held the address is like it.
static void consider_run(void *context, struct log_run run) {
    struct search *search = context;
    for (struct log_entry entry; log_run_next(&run, &entry);) {
        if (!entry.chain_length || search->address - entry.value >= entry.size)
            continue;
        struct live_block block = {
            entry.value, entry.size, run.when.latest,
            block_table_intern(search->table, entry.chain, entry.chain_length)};
        if (!search->block.size)
            search->block = block;
        search->in_doubt |=
            block.start != search->block.start || block.chain != search->block.chain;
    }
}

bool agent_link_find_block(struct agent_link *link, uint32_t pid, uint64_t address, uint64_t time,
                           struct agent_block *block) {
    struct heap_reader *reader = link->heap;
    if (!reader)
        return false;
    lock_at(reader, time);
    struct search search = {.table = table_of(reader, pid), .address = address};
    search.in_doubt =
        time < reader->trusted_from ||
        (block_table_find(search.table, address, &search.block) && search.block.born > time);
    if (!search.in_doubt)
        log_merge_peek(reader->merge, pid, time, consider_run, &search);
    bool found = !search.in_doubt && search.block.chain;
    if (found) {
        *block = (struct agent_block){search.block.start, search.block.size, search.block.born};
        block->chain_length = block_table_chain(search.table, search.block.chain, block->chain);
    }
    pthread_mutex_unlock(&reader->lock);
    return found;
}

void agent_link_advance_heap(struct agent_link *link, uint64_t time, agent_wrapper_test *is_wrapper,
                             void *context) {
    struct heap_reader *reader = link->heap;
    if (!reader)
        return;
    // Some samples are asked about late, such as those that wait for a breakpoint.
    uint64_t settled = time > SECOND ? time - SECOND : 0;
    lock_at(reader, settled);
    if (time >= reader->next_sweep) {
        sweep_processes(reader, settled);
        reader->next_sweep = time + SECOND / 4;
    }
    struct busy_site busy[BUSY_LIMIT];
    size_t count = reader->busy_count;
    memcpy(busy, reader->busy, count * sizeof *busy);
    reader->busy_count = 0;
    pthread_mutex_unlock(&reader->lock);

    for (const struct busy_site *site = busy; site < busy + count; site++) {
        size_t depth = 0;
        while (depth < site->length && is_wrapper(context, site->pid, site->chain[depth]))
            depth++;
        if (depth < site->length)
            *plain_site_slot(reader, site->chain[depth]) = site->chain[depth];
    }
}
