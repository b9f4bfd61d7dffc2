#include "collect/stages/writing.h"

#include "collect/host/pages.h"
#include "program/live_process.h"
#include "runtimes/runtimes.h"

#include <unistd.h>

enum {
    PREFETCHED_STACK_BYTES = 2048
};

static bool find_block(void *context, uint32_t pid, const struct event *event,
                       struct heap_block *block) {
    struct writing *writing = context;
    struct agent_block *found = &writing->block;
    if (!agent_link_find_block(writing->options.agent, pid, event->values[COLUMN_VADDR],
                               writing->options.start + event->values[COLUMN_TSTAMP], found))
        return false;
    *block = (struct heap_block){found->start, found->size, found->serial, found->chain,
                                 found->chain_length};
    return true;
}

static bool is_traced_futex(void *context, uint32_t pid, uint64_t address) {
    const struct writing *writing = context;
    return agent_link_traces_futex(writing->options.agent, pid, address);
}

static void describe_page(void *context, const struct thread *thread, struct event *event) {
    const struct writing *writing = context;
    pages_describe(writing->pages, thread_pid(thread), thread_tid(thread),
                   time_since(writing->options.start, monotonic_now()), event);
}

struct writing *writing_create(const struct writing_options *options) {
    struct writing *writing = NEW(struct writing);
    struct catalog *catalog = writer_catalog(options->writer);
    struct namer *namer = &writing->namer;
    writing->options = *options;
    writing->pages = pages_create();
    namer->naming = (struct naming){
        .writer = options->writer,
        .catalog = catalog,
        .program = program_create(&(struct program_options){
            .catalog = catalog, .live = true, .runtimes = runtimes, .fetches_debug_files = true}),
        .registers = register_names_of(isa_host()),
        .samples_by_signal = options->samples_by_signal,
        .kernel_entries.isa = isa_host(),
        .live = {.context = writing,
                 .find_block = options->agent_follows_heap ? find_block : NULL,
                 .is_traced_futex = options->agent_traces_waits ? is_traced_futex : NULL,
                 .describe_page = describe_page}};
    if (options->states == STATES_NONE)
        return writing;
    if (options->lacks_kernel)
        kernel_time_init(&namer->naming.kernel_time);
    namer->intervals = intervals_create(&namer->naming, options->states);
    namer->intervals->own_pid = (uint32_t)getpid();
    namer->intervals->paused = options->paused;
    writing->poller = poller_of(namer, options->start, options->samples_storms, options->polling);
    return writing;
}

void writing_destroy(struct writing *writing) {
    if (!writing)
        return;
    namer_deinit(&writing->namer);
    program_destroy(writing->namer.naming.program);
    pages_destroy(writing->pages);
    free(writing);
}

void writing_adopt(struct writing *writing, uint32_t pid) {
    struct namer *namer = &writing->namer;
    if (!program_load_process(namer->naming.program, pid, 0) || !namer->intervals)
        return;
    AUTO_ARRAY number_list tids = {0};
    procfs_list_threads(pid, &tids);
    ARRAY_EACH(tid, &tids)
        intervals_follow(namer->intervals, pid, (uint32_t)*tid, 0);
}

// Unwinding reads a word here and there, each only once it has the last.
static void prefetch_stack(const struct entry *entry) {
    if (!entry->lender)
        return;
    const struct user_state *user = &((const struct sighting *)entry->payload)->stack.user;
    prefetch_bytes(user->stack, min_u64(user->stack_size, PREFETCHED_STACK_BYTES));
}

static void take_entries(struct writing *writing, struct merge *merge, uint64_t horizon) {
    for (struct entry *entry; (entry = merge_next(merge, horizon));) {
        prefetch_stack(entry);
        if (entry->kind == ENTRY_OBSERVATION)
            poller_apply(&writing->poller, (const void *)entry->payload, entry->time);
        else
            namer_take(&writing->namer, entry->kind, entry->time, entry->payload);
    }
}

static bool is_allocator_wrapper(void *program, uint32_t pid, uint64_t return_address) {
    const struct thread *thread = program_find_thread(program, pid);
    return !thread || space_is_allocator_wrapper(thread_space(thread), return_address);
}

void writing_advance(struct writing *writing, struct merge *merge, uint64_t horizon) {
    take_entries(writing, merge, horizon);
    if (writing->options.agent_follows_heap)
        agent_link_advance_heap(writing->options.agent, writing->options.start + horizon,
                                is_allocator_wrapper, writing->namer.naming.program);
    if (writing->namer.intervals) {
        struct run observations = {0};
        poller_look(&writing->poller, horizon, &observations);
        merge_add(merge, &observations);
        parked_waits_poll(&writing->namer.parked, &writing->namer.naming,
                          time_since(writing->options.start, monotonic_now()),
                          writing->namer.intervals->paused);
    }
}

void writing_settle(struct writing *writing, uint64_t horizon) {
    if (writing->namer.intervals)
        intervals_write_overdue(writing->namer.intervals, horizon);
    namer_forget_ended(&writing->namer, horizon);
}

void writing_finish(struct writing *writing, struct merge *merge, uint64_t end) {
    take_entries(writing, merge, UINT64_MAX);
    namer_finish(&writing->namer, end);
}
