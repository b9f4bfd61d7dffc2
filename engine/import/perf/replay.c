#include "import/perf/replay.h"

#include "base/clock.h"
#include "program/data/data.h"

#include <inttypes.h>
#include <sys/mman.h>

#define DAY (86400 * SECOND)

enum {
    DAYS_LIMIT = 400,
    // Intervals are stored in slices, so a wrong time could make a small file fill the disk.
    SLICES_LIMIT = 1 << 22,
    SLICES_PER_SWITCH = 64,
    REGISTER_LIMIT = 64,
    MISC_FILTERED_BY_BPF = 1 << 15,
};

void perf_replay_deinit(struct perf_replay *replay) {
    map_deinit(&replay->last_readings);
    map_deinit(&replay->off_cpu);
    ARRAY_FREE(&replay->chain);
}

static bool is_guest(const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static struct thread *thread_of(struct perf_replay *replay, const struct perf_record *record,
                                uint64_t time) {
    bool known = record->fields & PERF_SAMPLE_TID;
    return program_thread(replay->features->program, known ? record->pid : NO_ID,
                          known ? record->tid : NO_ID, time);
}

static void name_sample(struct perf_replay *replay, struct thread *thread,
                        const struct perf_record *record, struct event *event) {
    const struct perf_sample *sample = &record->sample;
    uint64_t registers[REGISTER_LIMIT];
    struct data_clues clues = {.user.registers = registers};
    if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64) {
        clues.user.known = sample->user_registers.mask;
        clues.user.stack = sample->user_stack;
        clues.user.stack_size = sample->user_stack_size;
        for (unsigned number = 0; number < REGISTER_LIMIT; number++)
            if (!perf_register(&sample->user_registers, number, &registers[number]))
                registers[number] = 0;
    }
    struct stack_sample stack = {.pc = sample->ip, .user = clues.user};
    if (sample->call_chain.count) {
        ARRAY_RESERVE(&replay->chain, sample->call_chain.count);
        stack.chain_length = sample->call_chain.count;
        stack.chain = memcpy(replay->chain.items, sample->call_chain.bytes,
                             stack.chain_length * sizeof(uint64_t));
    }
    if (stack.pc || stack.chain_length)
        thread_name_stack(thread, &stack, event);
    thread_name_data(thread, &clues, event);
}

static struct error *add_reading(struct perf_replay *replay, const struct event *sample,
                                 uint64_t counter, uint64_t count) {
    struct event reading = *sample;
    event_set(&reading, COLUMN_KIND, KIND_READING);
    event_set(&reading, COLUMN_COUNTER, counter);
    event_set(&reading, COLUMN_PERIOD, count);
    event_unset(&reading, COLUMN_WEIGHT);
    return writer_add(replay->writer, &reading);
}

static uint64_t count_since_last(struct perf_replay *replay, struct perf_reading reading,
                                 uint32_t tid) {
    struct map_entry *last = map_insert(&replay->last_readings, reading.id, tid, NULL);
    uint64_t count = reading.value - (reading.value >= last->number ? last->number : 0);
    last->number = reading.value;
    return count;
}

// Each counter of the group is charged with what it counted since the sample before.
static struct error *add_group_readings(struct perf_replay *replay,
                                        const struct recorded_event *sampled,
                                        const struct perf_record *record, struct event *sample) {
    struct perf_events *events = replay->features->events;
    const struct perf_readings *readings = &record->sample.readings;
    for (size_t i = 0; i < readings->count && readings->id_offset; i++) {
        struct perf_reading reading = perf_reading_at(readings, i);
        struct recorded_event *member = perf_events_find(events, reading.id);
        if (!member)
            continue;
        // An inherited counter is read for the sampled thread alone.
        uint64_t count = count_since_last(replay, reading, sampled->attr.inherit ? record->tid : 0);
        if (member == sampled)
            event_set(sample, COLUMN_PERIOD, count);
        else if (count)
            TRY(add_reading(replay, sample,
                            perf_events_counter(events, member, replay->features->catalog), count));
    }
    return NULL;
}

// A memory sample without a period of its own counts 1 in `mem`, so its counter needs another row.
static struct error *split_off_fixed_period(struct perf_replay *replay, struct event *sample) {
    uint64_t period = event_get(sample, COLUMN_PERIOD, 1);
    if (period == 1)
        return NULL;
    TRY(add_reading(replay, sample, sample->values[COLUMN_COUNTER], period));
    event_unset(sample, COLUMN_PERIOD);
    event_unset(sample, COLUMN_COUNTER);
    return NULL;
}

static void count_sample(struct replay_totals *totals, const struct recorded_event *sampled,
                         const struct event *event) {
    totals->samples++;
    totals->with_address += event_has(event, COLUMN_VADDR);
    totals->with_physical_address += event_has(event, COLUMN_PADDR);
    if (event->values[COLUMN_KIND] != KIND_MEMORY)
        return;
    bool samples_cycles = sampled->attr.type == PERF_TYPE_HARDWARE &&
                          (uint32_t)sampled->attr.config == PERF_COUNT_HW_CPU_CYCLES;
    totals->memory_samples++;
    totals->memory_is_in_cycles |=
        event_has(event, COLUMN_WEIGHT) || (samples_cycles && event_has(event, COLUMN_PERIOD));
}

static struct error *replay_sample(struct perf_replay *replay, struct recorded_event *sampled,
                                   const struct perf_record *record, uint64_t time) {
    struct perf_features *features = replay->features;
    if (features->events->settled < features->events->list.count)
        perf_events_settle(features->events, features->catalog);
    if (!sampled->meaning.counter)
        perf_events_counter(features->events, sampled, features->catalog);
    struct event event;
    sample_to_event(&sampled->meaning, record, &event);
    if (record->fields & PERF_SAMPLE_TIME)
        event_set(&event, COLUMN_TSTAMP, time);
    replay->newest_sample = max_u64(replay->newest_sample, time);
    struct thread *thread = thread_of(replay, record, time);
    thread_stamp(thread, &event);
    if (!is_guest(record)) // the host's mappings would give a guest's addresses wrong names
        name_sample(replay, thread, record, &event);
    if (record->fields & PERF_SAMPLE_READ)
        TRY(add_group_readings(replay, sampled, record, &event));
    else if (event.values[COLUMN_KIND] == KIND_MEMORY && !(record->fields & PERF_SAMPLE_PERIOD))
        TRY(split_off_fixed_period(replay, &event));
    count_sample(&replay->totals, sampled, &event);
    return writer_add(replay->writer, &event);
}

// `state` is a value of the map `off_cpu`: a TSTAMP, doubled, plus 1 for a preemption.
static struct error *add_interval(struct perf_replay *replay, uint32_t tid, uint64_t state,
                                  uint64_t end) {
    const struct thread *thread = program_find_thread(replay->features->program, tid);
    uint64_t began = state >> 1;
    if (!thread || thread_has_ended(thread) || end <= began)
        return NULL;
    uint64_t slices = replay->slices + (end - began) / INTERVAL_SLICE;
    if (slices > SLICES_LIMIT + SLICES_PER_SWITCH * replay->totals.switches) {
        replay->totals.dropped_intervals = true;
        return NULL;
    }
    replay->slices = slices;
    struct event event = {0};
    event_set(&event, COLUMN_KIND, state & 1 ? KIND_PREEMPTED : KIND_BLOCKED);
    event_set(&event, COLUMN_TSTAMP, began);
    thread_stamp(thread, &event);
    return writer_add_interval(replay->writer, &event, began, end);
}

static struct error *replay_switch(struct perf_replay *replay, const struct perf_record *record,
                                   uint64_t time) {
    if (!(record->fields & PERF_SAMPLE_TIME) || !record->tid || record->tid == NO_ID)
        return NULL; // tid 0 is every CPU's idle task
    replay->totals.switches++;
    if (record->context_switch.is_out) {
        thread_of(replay, record, time);
        map_insert(&replay->off_cpu, record->tid, 0, NULL)->number =
            time << 1 | record->context_switch.is_preemption;
        return NULL;
    }
    const struct map_entry *entry = map_find(&replay->off_cpu, record->tid, 0);
    if (!entry)
        return NULL;
    uint64_t state = entry->number;
    map_remove(&replay->off_cpu, record->tid, 0);
    return add_interval(replay, record->tid, state, time);
}

static void replay_mmap(struct program *program, const struct perf_record *record, uint64_t time) {
    const struct perf_mmap *mapping = &record->mmap;
    struct mapping_report report = {
        .start = mapping->start,
        .end = mapping->start + min_u64(mapping->length, UINT64_MAX - mapping->start),
        .offset = mapping->offset,
        .device = mapping->device,
        .inode = mapping->inode,
        .generation = mapping->generation,
        .executable = mapping->protection & PROT_EXEC,
        .shared = mapping->flags & MAP_SHARED,
        .path = mapping->path,
        .build_id = mapping->build_id_size ? mapping->build_id : NULL,
        .build_id_size = mapping->build_id_size,
    };
    if (report.start < report.end && !is_guest(record))
        program_map(program, perf_record_in_kernel(record) ? NO_ID : mapping->pid, &report, time);
}

static void replay_fork(struct perf_replay *replay, const struct perf_record *record,
                        uint64_t time) {
    const struct perf_task *task = &record->task;
    struct program *program = replay->features->program;
    map_remove(&replay->off_cpu, task->tid, 0);
    // perf makes one up for each thread that was already running, and lists its mappings itself.
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC || !record->time)
        program_thread(program, task->pid, task->tid, time);
    else
        program_fork(program, task->parent_pid, task->parent_tid, task->pid, task->tid, time);
}

static void replay_process_change(struct perf_replay *replay, const struct perf_record *record,
                                  uint64_t time) {
    struct program *program = replay->features->program;
    replay->totals.late += record->time && time < replay->newest_sample;
    if (record->type == PERF_RECORD_FORK)
        replay_fork(replay, record, time);
    else if (record->type == PERF_RECORD_EXIT)
        program_exit(program, record->task.pid, record->task.tid, time);
    else if (record->type == PERF_RECORD_COMM && record->comm.is_exec)
        program_exec(program, record->comm.pid, record->comm.tid, record->comm.name, time);
    else if (record->type == PERF_RECORD_COMM)
        program_rename(program, record->comm.pid, record->comm.tid, record->comm.name);
    else
        replay_mmap(program, record, time);
}

static void count_lost(struct replay_totals *totals, const struct perf_record *record) {
    if (record->type == PERF_RECORD_LOST)
        totals->lost_from_rings += record->lost;
    else if (record->time)
        totals->lost_by_hardware += record->lost;
    else if (!(record->misc & MISC_FILTERED_BY_BPF)) // perf's own sum, at the end of the file
        totals->lost_by_final_count += record->lost;
}

// Gives the record's TSTAMP. One that has no time happens now.
static struct error *advance_clock(struct perf_replay *replay, const struct perf_record *record,
                                   uint64_t offset, uint64_t *time) {
    *time = replay->now;
    if (!record->time || record->time == UINT64_MAX)
        return NULL;
    if (!replay->start) {
        uint64_t first_sample = replay->features->first_sample_time;
        replay->start = first_sample ? min_u64(first_sample, record->time) : record->time;
    }
    *time = record->time - min_u64(record->time, replay->start);
    if (*time > DAYS_LIMIT * DAY)
        return perf_damaged(offset, "a record's time is %" PRIu64 " days after the first one's",
                            *time / DAY);
    replay->now = max_u64(replay->now, *time);
    if (replay->now > replay->next_forgetting + 2 * SECOND) {
        replay->next_forgetting = replay->now - SECOND;
        program_forget_ended(replay->features->program, replay->next_forgetting);
    }
    return NULL;
}

bool perf_replay_wants(uint32_t type) {
    static const uint32_t wanted =
        1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 |
        1 << PERF_RECORD_COMM | 1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT |
        1 << PERF_RECORD_SWITCH | 1 << PERF_RECORD_SWITCH_CPU_WIDE | 1 << PERF_RECORD_LOST |
        1 << PERF_RECORD_LOST_SAMPLES | 1 << PERF_RECORD_THROTTLE;
    return type < 32 && wanted >> type & 1;
}

struct error *perf_replay_record(void *context, const struct raw_record *raw, uint32_t event) {
    struct perf_replay *replay = context;
    struct recorded_event *source = &replay->features->events->list.items[event];
    struct perf_record record;
    uint64_t time;
    if (!perf_record_decode(&source->layout, raw->bytes, raw->size, &record))
        return perf_damaged(raw->offset, "a record of type %u is too short for its fields",
                            raw->type);
    TRY(advance_clock(replay, &record, raw->offset, &time));
    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        return replay_sample(replay, source, &record, time);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return replay_switch(replay, &record, time);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        count_lost(&replay->totals, &record);
        return NULL;
    case PERF_RECORD_THROTTLE:
        replay->totals.throttled++;
        return NULL;
    default:
        replay_process_change(replay, &record, time);
        return NULL;
    }
}

struct error *perf_replay_finish(struct perf_replay *replay) {
    for (struct map_entry *entry = NULL; (entry = map_next(&replay->off_cpu, entry));)
        TRY(add_interval(replay, (uint32_t)entry->key, entry->number, replay->now));
    return NULL;
}
