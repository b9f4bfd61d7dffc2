#include "collect/collector.h"

#include "collect/pages.h"
#include "collect/samples.h"
#include "collect/sleeps.h"
#include "collect/states.h"
#include "program/live_process.h"
#include "runtimes/runtimes.h"

struct collector *collector_create(const struct collector_options *options) {
    struct collector *collector = NEW(struct collector);
    collector->options = *options;
    collector->catalog = writer_catalog(options->writer);
    collector->program = program_create(&(struct program_options){
        .catalog = collector->catalog, .live = true, .runtimes = runtimes});
    collector->pages = pages_create();
    if (options->states != STATES_NONE)
        collector->states = states_create(collector);
    return collector;
}

void collector_destroy(struct collector *collector) {
    if (!collector)
        return;
    states_destroy(collector->states);
    map_deinit(&collector->awaited_stacks);
    pages_destroy(collector->pages);
    program_destroy(collector->program);
    map_deinit(&collector->futex_kinds);
    map_deinit(&collector->lock_calls);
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

struct thread *collector_thread(struct collector *collector, const struct sighting *sighting,
                                struct event *event) {
    *event = sighting->event;
    struct thread *thread = program_thread(collector->program, sighting->pid, sighting->tid,
                                           event->values[COLUMN_TSTAMP]);
    thread_stamp(thread, event);
    if (sighting->thread_pointer)
        thread_set_pointer(thread, sighting->thread_pointer);
    return thread;
}

void collector_change_task(struct collector *collector, const struct task_change *change,
                           uint64_t tstamp) {
    struct states *states = change->kind == TASK_RENAME ? NULL : collector->states;
    if (states && change->kind == TASK_EXEC)
        states_end_process(states, change->pid, tstamp);
    else if (states)
        states_end_thread(states, change->tid, tstamp);
    task_change_apply(change, collector->program, tstamp);
    if (states && change->kind != TASK_EXIT)
        states_follow(states, change->pid, change->tid, tstamp);
}

static void explain_switch(struct collector *collector, const struct sighting *sighting) {
    if (!states_wants(collector->states, sighting->pid, sighting->tid))
        return;
    struct event event;
    struct thread *thread = collector_thread(collector, sighting, &event);
    struct stack_sample stack = sighting_stack(sighting);
    sleep_describe_switch(collector, thread, &stack, &event);
    states_explain_next(collector->states, thread, &event);
}

static void handle_for_states(struct collector *collector, const struct entry *entry,
                              uint64_t tstamp) {
    const void *payload = entry->payload;
    switch (entry->kind) {
    case ENTRY_SWITCH:
        states_switch(collector->states, payload, tstamp);
        break;
    case ENTRY_SWITCH_SAMPLE:
        explain_switch(collector, payload);
        break;
    case ENTRY_SAMPLE:
        states_saw_running(collector->states, ((const struct sighting *)payload)->tid);
        break;
    case ENTRY_OBSERVATION:
        states_observe(collector->states, payload, tstamp);
        break;
    case ENTRY_LOST:
        states_doubt(collector->states, tstamp);
        break;
    case ENTRY_STORM:
        states_set_storm(collector->states, entry->payload[0], tstamp);
        break;
    case ENTRY_PAUSE:
        states_pause(collector->states, entry->payload[0], tstamp);
        break;
    default:
        break;
    }
}

static void handle_entry(struct collector *collector, const struct entry *entry, uint64_t tstamp) {
    const void *payload = entry->payload;
    switch (entry->kind) {
    case ENTRY_TASK:
        collector_change_task(collector, payload, tstamp);
        break;
    case ENTRY_MAPPING:
        mapping_change_apply(payload, collector->program, tstamp);
        break;
    case ENTRY_SAMPLE:
        collect_sample(collector, payload);
        break;
    case ENTRY_RESAMPLED:
        collect_resampled(collector, payload);
        break;
    case ENTRY_WAIT:
        collect_wait(collector, payload);
        break;
    case ENTRY_LOST:
        collector->totals.lost += entry->payload[0];
        break;
    case ENTRY_LOST_SWITCH_SAMPLES:
        collector->totals.lost_switch_samples += entry->payload[0];
        break;
    case ENTRY_THROTTLED:
        collector->totals.throttled += entry->payload[0];
        break;
    default:
        break;
    }
}

static void handle_entries(struct collector *collector, struct merge *merge, uint64_t horizon) {
    for (const struct entry *entry; (entry = merge_next(merge, horizon));) {
        uint64_t tstamp = collector_tstamp(collector, entry->time);
        handle_entry(collector, entry, tstamp);
        if (collector->states)
            handle_for_states(collector, entry, tstamp);
    }
}

static bool is_allocator_wrapper(void *context, uint32_t pid, uint64_t return_address) {
    const struct collector *collector = context;
    const struct thread *thread = program_find_thread(collector->program, pid);
    return !thread || space_is_allocator_wrapper(thread_space(thread), return_address);
}

void collector_advance(struct collector *collector, struct merge *merge, uint64_t horizon) {
    handle_entries(collector, merge, horizon);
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
    if (collector->states)
        states_pause(collector->states, true, collector_tstamp(collector, end));
}
