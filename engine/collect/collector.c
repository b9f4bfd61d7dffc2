#include "collect/collector.h"

#include "collect/pages.h"
#include "collect/samples.h"
#include "collect/states.h"
#include "program/procfs.h"

struct collector *collector_create(const struct collector_options *options) {
    struct collector *collector = NEW(struct collector);
    collector->options = *options;
    collector->catalog = writer_catalog(options->writer);
    collector->program =
        program_create(&(struct program_options){.catalog = collector->catalog, .live = true});
    collector->pages = pages_create();
    if (isa_host())
        collector->decoder = isa_decoder_create(isa_host());
    if (isa_host() && options->perf)
        collector->resampler = resampler_create(isa_host(), collect_resampled, collector);
    if (options->states != STATES_NONE)
        collector->states = states_create(collector);
    return collector;
}

void collector_destroy(struct collector *collector) {
    if (!collector)
        return;
    states_destroy(collector->states);
    resampler_destroy(collector->resampler);
    isa_decoder_destroy(collector->decoder);
    pages_destroy(collector->pages);
    program_destroy(collector->program);
    map_deinit(&collector->futex_kinds);
    error_destroy(collector->failure);
    free(collector);
}

void collector_write(struct collector *collector, const struct event *event) {
    if (!collector->failure)
        collector->failure = writer_add(collector->options.writer, event);
}

void collector_write_interval(struct collector *collector, const struct event *event,
                              uint64_t began, uint64_t end) {
    if (!collector->failure)
        collector->failure = writer_add_interval(collector->options.writer, event, began, end);
}

void collector_name_data(struct collector *collector, struct thread *thread,
                         const struct data_clues *clues, struct event *event) {
    struct data_clues all_clues = clues ? *clues : (struct data_clues){0};
    struct agent_block found;
    struct heap_block block;
    if (collector->options.agent_follows_heap && event_has(event, COLUMN_VADDR) &&
        agent_link_find_block(collector->options.agent, thread_pid(thread),
                              event->values[COLUMN_VADDR],
                              collector->options.start + event->values[COLUMN_TSTAMP], &found)) {
        block = (struct heap_block){found.start, found.size, found.serial, found.chain,
                                    found.chain_length};
        all_clues.block = &block;
    }
    thread_name_data(thread, &all_clues, event);
}

void collector_adopt(struct collector *collector, uint32_t pid) {
    if (!program_load_process(collector->program, pid, 0) || !collector->states)
        return;
    AUTO_ARRAY number_list tids = {0};
    procfs_list_threads(pid, &tids);
    ARRAY_EACH(tid, &tids)
        states_follow(collector->states, pid, (uint32_t)*tid, 0);
}

struct thread *collector_fork(struct collector *collector, const struct perf_task *task,
                              uint64_t tstamp) {
    if (collector->states)
        states_end_thread(collector->states, task->tid, tstamp);
    struct thread *thread = program_fork(collector->program, task->parent_pid, task->parent_tid,
                                         task->pid, task->tid, tstamp);
    if (collector->states)
        states_follow(collector->states, task->pid, task->tid, tstamp);
    return thread;
}

void collector_exec(struct collector *collector, const struct perf_comm *comm, uint64_t tstamp) {
    if (collector->resampler)
        resampler_flush(collector->resampler, comm->pid);
    if (collector->states)
        states_end_process(collector->states, comm->pid, tstamp);
    program_exec(collector->program, comm->pid, comm->tid, comm->name, tstamp);
    if (collector->states)
        states_follow(collector->states, comm->pid, comm->tid, tstamp);
}

void collector_exit(struct collector *collector, uint32_t pid, uint32_t tid, uint64_t tstamp) {
    if (collector->resampler && pid == tid)
        resampler_flush(collector->resampler, pid);
    if (collector->states)
        states_end_thread(collector->states, tid, tstamp);
    program_exit(collector->program, pid, tid, tstamp);
}

void collector_lose(struct collector *collector, uint64_t records) {
    collector->totals.lost += records;
    if (collector->states)
        states_doubt(collector->states);
}

static void handle_for_states(struct collector *collector, const struct entry *entry) {
    uint64_t tstamp = collector_tstamp(collector, entry->time);
    if (entry->kind == ENTRY_STORM)
        states_set_storm(collector->states, entry->payload[0], tstamp);
    else if (entry->kind == ENTRY_SAMPLING)
        states_pause(collector->states, !entry->payload[0], tstamp);
    else
        states_observe(collector->states, (const void *)entry->payload, tstamp);
}

static void handle_entries(struct collector *collector, struct merge *merge, uint64_t horizon) {
    for (const struct entry *entry; (entry = merge_next(merge, horizon));) {
        if (entry->kind == ENTRY_PERF)
            collect_perf_record(collector, entry);
        else if (entry->kind == ENTRY_AGENT)
            collect_agent_message(collector, (const void *)entry->payload);
        else if (entry->kind == ENTRY_DROPPED)
            collector_lose(collector, entry->payload[0]);
        else if (collector->states)
            handle_for_states(collector, entry);
    }
}

static bool is_allocator_wrapper(void *context, uint32_t pid, uint64_t return_address) {
    const struct collector *collector = context;
    const struct thread *thread = program_find_thread(collector->program, pid);
    return !thread || space_is_allocator_wrapper(thread_space(thread), return_address);
}

void collector_advance(struct collector *collector, struct merge *merge, uint64_t horizon) {
    handle_entries(collector, merge, horizon);
    if (collector->resampler)
        resampler_poll(collector->resampler, monotonic_now());
    if (collector->options.agent_follows_heap)
        agent_link_advance_heap(collector->options.agent, horizon, is_allocator_wrapper, collector);
    if (collector->states) {
        struct run observations = {0};
        states_poll(collector->states, collector_tstamp(collector, horizon), &observations);
        merge_add(merge, &observations);
    }
}

void collector_settle(struct collector *collector, uint64_t horizon) {
    uint64_t tstamp = collector_tstamp(collector, horizon);
    if (collector->states)
        states_write_overdue(collector->states, tstamp);
    if (tstamp > SECOND)
        program_forget_ended(collector->program, tstamp - SECOND);
}

void collector_finish(struct collector *collector, struct merge *merge, uint64_t end) {
    handle_entries(collector, merge, UINT64_MAX);
    if (collector->resampler)
        resampler_flush(collector->resampler, 0);
    if (collector->states)
        states_pause(collector->states, true, collector_tstamp(collector, end));
}
