#include "import/perf/replay.h"

#include "base/clock.h"
#include "locate/addresses.h"
#include "locate/perf_records.h"
#include "store/facts.h"

#include <inttypes.h>

#define DAY (86400 * SECOND)

enum {
    DAYS_LIMIT = 400,
    MISC_FILTERED_BY_BPF = 1 << 15,
    PROCESS_CHANGES = 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_COMM |
                      1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT,
};

void perf_replay_init(struct perf_replay *replay, struct perf_features *features,
                      struct spe_trace *trace, struct writer *writer) {
    *replay = (struct perf_replay){.features = features,
                                   .trace = trace,
                                   .locator = {features->program, namer_take, &replay->namer},
                                   .namer.naming = {writer, features->catalog, features->program}};
    replay->namer.intervals = intervals_create(&replay->namer.naming, STATES_SWITCHED);
}

void perf_replay_deinit(struct perf_replay *replay) {
    locator_deinit(&replay->locator);
    namer_deinit(&replay->namer);
    map_deinit(&replay->last_readings);
    ARRAY_FREE(&replay->chain);
    ARRAY_FREE(&replay->readings);
}

// A pipe tells its events' names and its architecture only just before the first sample.
static void prepare_for_samples(struct perf_replay *replay) {
    struct perf_features *features = replay->features;
    const char *architecture = fact_text(features->catalog, 0, FACT_ARCHITECTURE);
    perf_events_settle(features->events, features->processor, features->catalog);
    locator_set_isa(&replay->locator, architecture ? isa_named(architecture) : NULL);
    replay->namer.naming.registers = replay->locator.registers;
    replay->namer.naming.kernel_entries.isa = architecture ? isa_named(architecture) : NULL;
}

static uint64_t count_since_last(struct perf_replay *replay, struct perf_reading reading,
                                 uint32_t tid) {
    struct map_entry *last = map_insert(&replay->last_readings, reading.id, tid, NULL);
    uint64_t count = reading.value - (reading.value >= last->number ? last->number : 0);
    last->number = reading.value;
    return count;
}

// Each counter of the group is charged with what it counted since the sample before.
static void take_group_readings(struct perf_replay *replay, const struct recorded_event *sampled,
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
            ARRAY_PUSH(&replay->readings,
                       {perf_events_counter(events, member, replay->features->catalog), count});
    }
}

// A memory sample without a period of its own counts 1 in `mem`, so its counter needs another row.
static void split_off_fixed_period(struct perf_replay *replay, struct event *sample) {
    uint64_t period = event_get(sample, COLUMN_PERIOD, 1);
    if (period == 1)
        return;
    ARRAY_PUSH(&replay->readings, {sample->values[COLUMN_COUNTER], period});
    event_unset(sample, COLUMN_PERIOD);
    event_unset(sample, COLUMN_COUNTER);
}

static void take_readings(struct perf_replay *replay, const struct recorded_event *sampled,
                          const struct perf_record *record, struct sighting *sighting) {
    struct event *event = &sighting->event;
    replay->readings.count = 0;
    if (record->fields & PERF_SAMPLE_READ)
        take_group_readings(replay, sampled, record, event);
    else if (event->values[COLUMN_KIND] == KIND_MEMORY && !(record->fields & PERF_SAMPLE_PERIOD))
        split_off_fixed_period(replay, event);
    sighting->readings = replay->readings.items;
    sighting->reading_count = replay->readings.count;
}

static void count_memory_sample(struct replay_totals *totals, const struct recorded_event *sampled,
                                const struct event *event) {
    bool samples_cycles = sampled->attr.type == PERF_TYPE_HARDWARE &&
                          (uint32_t)sampled->attr.config == PERF_COUNT_HW_CPU_CYCLES;
    totals->memory_samples++;
    totals->memory_is_faults |= sampled->attr.type == PERF_TYPE_SOFTWARE;
    totals->memory_is_in_cycles |=
        event_has(event, COLUMN_WEIGHT) || (samples_cycles && event_has(event, COLUMN_PERIOD));
}

// A record in a file may lie at any address.
static void start_sighting(struct perf_replay *replay, const struct perf_record *record,
                           uint64_t time, struct sighting *sighting) {
    struct stack_sample *stack = &sighting->stack;
    sighting_of_sample(record, time, sighting);
    if (stack->chain_length)
        stack->chain =
            memcpy(ARRAY_RESERVE(&replay->chain, stack->chain_length),
                   record->sample.call_chain.bytes, stack->chain_length * sizeof *stack->chain);
}

static bool has_every_register(const struct locator *locator, const struct recorded_event *event) {
    return locator->isa && event->attr.sample_type & PERF_SAMPLE_REGS_USER &&
           !(isa_register_mask(locator->isa) & ~event->attr.sample_regs_user);
}

// perf writes an operation's events one after another, by rising id. Only the first is a sample.
static bool repeats_operation(struct perf_replay *replay, const struct perf_record *record) {
    struct operation last = replay->last_made_by_perf;
    replay->last_made_by_perf =
        (struct operation){record->time, record->sample.ip, record->id, record->cpu};
    return last.time == record->time && last.ip == record->sample.ip && last.cpu == record->cpu &&
           last.id < record->id;
}

static void replay_sample(struct perf_replay *replay, struct recorded_event *sampled,
                          const struct perf_record *record, uint64_t time) {
    struct perf_features *features = replay->features;
    struct locator *locator = &replay->locator;
    if (features->events->settled < features->events->list.count)
        prepare_for_samples(replay);
    if (!sampled->meaning.counter)
        perf_events_counter(features->events, sampled, features->catalog);
    replay->newest_sample = max_u64(replay->newest_sample, time);
    struct sighting sighting;
    start_sighting(replay, record, time, &sighting);
    sample_to_event(&sampled->meaning, record, &sighting.event);
    if (sampled->is_made_by_perf && repeats_operation(replay, record)) {
        event_set(&sighting.event, COLUMN_KIND, KIND_READING);
        event_unset(&sighting.event, COLUMN_WEIGHT);
    }
    take_readings(replay, sampled, record, &sighting);
    if (sighting.event.values[COLUMN_KIND] == KIND_MEMORY)
        count_memory_sample(&replay->totals, sampled, &sighting.event);
    uint64_t period = event_get(&sighting.event, COLUMN_PERIOD, 1);
    bool can_decode = has_every_register(locator, sampled);
    if (can_decode && sampled->meaning.kind == KIND_CLOCK) {
        replay->totals.derived_samples++;
        locate_timed_sample(locator, &sighting);
    } else {
        locate_sample(locator, &sighting, record->misc & PERF_RECORD_MISC_EXACT_IP);
    }
    if (sampled->samples_switches && !sighting.is_guests) {
        replay->totals.switch_samples += sighting.stack.user.known != 0;
        start_sighting(replay, record, time, &sighting);
        locate_switch_sample(locator, &sighting, period);
    }
}

static void count_lost(struct replay_totals *totals, const struct perf_record *record) {
    if (record->type == PERF_RECORD_LOST)
        totals->lost_from_rings += record->lost;
    else if (record->time)
        totals->lost_by_hardware += record->lost;
    else if (!(record->misc & MISC_FILTERED_BY_BPF)) // perf's own sum, at the end of the file
        totals->lost_by_final_count += record->lost;
}

static void count_side_record(struct perf_replay *replay, const struct perf_record *record,
                              uint64_t time) {
    uint32_t type = record->type;
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
        count_lost(&replay->totals, record);
    else if (PROCESS_CHANGES >> type & 1)
        replay->totals.late += record->time && time < replay->newest_sample;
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
    if (replay->now > replay->forgotten_at + SECOND)
        namer_forget_ended(&replay->namer, replay->forgotten_at = replay->now);
    return NULL;
}

bool perf_replay_wants(uint32_t type) {
    static const uint32_t wanted = PROCESS_CHANGES | 1 << PERF_RECORD_ITRACE_START |
                                   1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_SWITCH |
                                   1 << PERF_RECORD_SWITCH_CPU_WIDE | 1 << PERF_RECORD_LOST |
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
    if (replay->trace->is_there)
        spe_trace_follow(replay->trace, event, &record);
    if (record.type == PERF_RECORD_SAMPLE) {
        replay_sample(replay, source, &record, time);
    } else {
        count_side_record(replay, &record, time);
        locate_side_record(&replay->locator, &record, time);
    }
    return TAKE(replay->namer.naming.failure);
}

struct error *perf_replay_finish(struct perf_replay *replay) {
    namer_finish(&replay->namer, replay->now);
    return TAKE(replay->namer.naming.failure);
}
