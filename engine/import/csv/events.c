#include "import/csv/events.h"

#include "perf/data_source.h"
#include "store/facts.h"

#include <string.h>

enum {
    SPACES_LIMIT = 1 << 20
};

_Static_assert(FIELD_COUNT <= 64 && (int)FIELD_PLAIN_COUNT <= COLUMN_COUNT, "a bit for each field");
#define BIT(field) (UINT64_C(1) << (field))

static uint64_t value_or(const struct field_values *values, unsigned field, uint64_t fallback) {
    return values->known & BIT(field) ? values->of[field] : fallback;
}

static inline void add_bit(const struct field_values *values, unsigned field, enum column column,
                           uint64_t bit, struct event *event) {
    if (values->known & BIT(field))
        event_set(event, column, event_get(event, column, 0) | (values->of[field] ? bit : 0));
}

static uint64_t process_of(struct csv_events *events, const struct field_values *values) {
    uint64_t pid = value_or(values, FIELD_PID, value_or(values, FIELD_PROCESS_UID, NO_NUMBER));
    struct map_entry *entry =
        map_insert(&events->processes, value_or(values, FIELD_PROCESS_UID, pid),
                   value_or(values, FIELD_EXPID, 0), NULL);
    if (!entry->number)
        entry->number = catalog_add_process(
            events->catalog, &(struct process_row){.pid = pid, .started = NO_NUMBER});
    return entry->number;
}

static uint64_t thread_of(struct csv_events *events, const struct field_values *values) {
    uint64_t process = process_of(events, values);
    uint64_t tid = value_or(values, FIELD_TID, value_or(values, FIELD_THREAD_UID, NO_NUMBER));
    uint64_t thrid = value_or(values, FIELD_THRID, NO_NUMBER);
    tid = tid == NO_NUMBER ? thrid : tid;
    struct map_entry *entry =
        map_insert(&events->threads, value_or(values, FIELD_THREAD_UID, tid), process, NULL);
    if (!entry->number) {
        entry->number =
            catalog_add_thread(events->catalog, &(struct thread_row){.process = process,
                                                                     .tid = tid,
                                                                     .thrid = thrid,
                                                                     .started = NO_NUMBER,
                                                                     .ended = NO_NUMBER});
        events->has_thrid |= thrid != NO_NUMBER;
        ARRAY_PUSH(&events->first_seen, UINT64_MAX);
    }
    return entry->number;
}

// Most files name a thread by PID and TID alone, and have few threads.
static struct recent_thread thread_of_row(struct csv_events *events,
                                          const struct field_values *values) {
    struct recent_thread found = {value_or(values, FIELD_PID, NO_NUMBER),
                                  value_or(values, FIELD_TID, NO_NUMBER)};
    struct recent_thread *recent = &events->recent[found.tid % COUNT_OF(events->recent)];
    bool is_plain = !(values->known & (BIT(FIELD_THRID) | BIT(FIELD_THREAD_UID) |
                                       BIT(FIELD_PROCESS_UID) | BIT(FIELD_EXPID)));
    if (is_plain && recent->thread && recent->pid == found.pid && recent->tid == found.tid)
        return *recent;
    found.thread = thread_of(events, values);
    found.process = catalog_thread(events->catalog, found.thread)->process;
    if (is_plain)
        *recent = found;
    return found;
}

// ASID is a row's id, so the rows before it are made too.
static void use_given_space(struct catalog *catalog, uint64_t space, uint64_t process) {
    while (catalog_last_id(catalog, TABLE_SPACES) < space)
        catalog_add_space(catalog, &(struct space_row){0});
    if (process && !catalog_space(catalog, space)->process)
        catalog_replace(catalog, TABLE_SPACES, space, &(struct space_row){.process = process});
}

static const char *place_in_thread(struct csv_events *events, const struct field_values *values,
                                   struct event *event) {
    uint64_t process = 0;
    if (values->known & (BIT(FIELD_PID) | BIT(FIELD_TID) | BIT(FIELD_THRID) |
                         BIT(FIELD_THREAD_UID) | BIT(FIELD_PROCESS_UID))) {
        struct recent_thread found = thread_of_row(events, values);
        uint64_t *first_seen = &events->first_seen.items[found.thread - 1];
        *first_seen = min_u64(*first_seen, event_get(event, COLUMN_TSTAMP, UINT64_MAX));
        event_set(event, COLUMN_THREAD, found.thread);
        process = found.process;
    }
    // Without ASID, each process is an address space.
    uint64_t space = events->spaces_are_given ? value_or(values, FIELD_ASID, 0) : process;
    if (values->known & BIT(FIELD_ASID) && (space == 0 || space > SPACES_LIMIT))
        return "ASID runs from 1 to 1048576; renumber the address spaces, or drop the column";
    if (space && space != events->owned_space) {
        use_given_space(events->catalog, space, process);
        events->owned_space = process ? space : 0;
    }
    event_set_id(event, COLUMN_SPACE, space);
    return NULL;
}

static const char *note_topology(struct csv_events *events, const struct field_values *values) {
    if (!(values->known & (BIT(FIELD_HW_CORE) | BIT(FIELD_HW_SOCKET) | BIT(FIELD_HW_NODE))))
        return NULL;
    if (!(values->known & BIT(COLUMN_CPUID)))
        return "HW_CORE, HW_SOCKET and HW_NODE describe a CPU, so the row needs a cpu too";
    struct cpu_row cpu = {0, values->of[COLUMN_CPUID], value_or(values, FIELD_HW_CORE, NO_NUMBER),
                          value_or(values, FIELD_HW_SOCKET, NO_NUMBER),
                          value_or(values, FIELD_HW_NODE, NO_NUMBER)};
    uint64_t id = catalog_intern_cpu(events->catalog, &cpu);
    struct map_entry *entry = map_insert(&events->cpus, cpu.cpuid, 0, NULL);
    if (entry->number && entry->number != id)
        return "this CPU had another core, socket or node in an earlier row; import each machine "
               "by itself";
    entry->number = id;
    return NULL;
}

static const char *place_in_time(struct csv_events *events, const struct field_values *values,
                                 struct event *event) {
    if (values->known & BIT(FIELD_ATSTAMP)) {
        uint64_t raw = values->of[FIELD_ATSTAMP];
        event_set(event, COLUMN_TSTAMP, event_get(event, COLUMN_TSTAMP, raw));
        if (events->has_clock_start && events->clock_start != raw - event->values[COLUMN_TSTAMP])
            return "ATSTAMP - TSTAMP differs from earlier rows; import each recording by itself";
        events->clock_start = raw - event->values[COLUMN_TSTAMP];
        events->has_clock_start = true;
    }
    if (event_has(event, COLUMN_TSTAMP)) {
        uint64_t time = event->values[COLUMN_TSTAMP];
        events->first_time = events->has_time ? min_u64(events->first_time, time) : time;
        events->last_time = max_u64(events->last_time, time);
        events->has_time = true;
    }
    return NULL;
}

static void settle_kind(const struct field_values *values, struct event *event) {
    bool is_wait = event_has(event, COLUMN_EVT_TIME) &&
                   (values->known & (BIT(FIELD_SOBJ) | BIT(COLUMN_WAIT_KIND)));
    uint64_t kind = event_get(event, COLUMN_KIND, is_wait ? KIND_WAIT : KIND_MEMORY);
    event_set(event, COLUMN_KIND, kind);
    if (values->known & BIT(FIELD_SOBJ))
        event_set(event, COLUMN_VADDR, event_get(event, COLUMN_VADDR, values->of[FIELD_SOBJ]));
    if (kind == KIND_WAIT) {
        event_add_flag(event, FLAG_WAIT);
        event_set(event, COLUMN_WAIT_KIND, event_get(event, COLUMN_WAIT_KIND, WAIT_MUTEX));
    }
    if (kind_is(kind, KINDS_INTERVAL) && event_has(event, COLUMN_EVT_TIME))
        event_set(event, COLUMN_WAIT_TIME,
                  event_get(event, COLUMN_WAIT_TIME, event->values[COLUMN_EVT_TIME]));
    if (event_has(event, COLUMN_VADDR))
        event_set(event, COLUMN_ORIGIN, event_get(event, COLUMN_ORIGIN, ORIGIN_IMPORTED));
}

static const char *note_what_was_recorded(struct csv_events *events, const struct event *event) {
    uint64_t kind = event->values[COLUMN_KIND];
    events->has_clock_samples |= kind == KIND_CLOCK && event_has(event, COLUMN_ACCESS);
    events->has_memory_samples |= kind == KIND_MEMORY;
    events->has_weight |= kind == KIND_MEMORY && event_has(event, COLUMN_WEIGHT);
    events->has_states |= kind_is(kind, KINDS_OFF_CPU);
    events->has_waits |= event_get(event, COLUMN_FLAGS, 0) & FLAG_WAIT;
    events->has_traced_waits |= kind == KIND_WAIT;
    if (events->has_clock_samples && events->has_memory_samples)
        return "clock samples cost ns and memory samples cycles, which cannot be added; import "
               "them apart";
    return NULL;
}

const char *csv_events_convert(struct csv_events *events, const struct field_values *values,
                               struct event *event) {
    event->known = values->known & (BIT(FIELD_PLAIN_COUNT) - 1);
    memcpy(event->values, values->of, FIELD_PLAIN_COUNT * sizeof *event->values);
    add_bit(values, FIELD_IS_LOAD, COLUMN_ACCESS, ACCESS_LOAD, event);
    add_bit(values, FIELD_IS_STORE, COLUMN_ACCESS, ACCESS_STORE, event);
    add_bit(values, FIELD_IS_ATOMIC, COLUMN_ACCESS, ACCESS_ATOMIC, event);
    add_bit(values, FIELD_IS_HITM, COLUMN_OUTCOME, OUTCOME_HITM, event);
    add_bit(values, FIELD_IS_REMOTE, COLUMN_OUTCOME, OUTCOME_REMOTE, event);
    add_bit(values, FIELD_IS_TLB_MISS, COLUMN_OUTCOME, OUTCOME_TLB_MISS, event);
    add_bit(values, FIELD_IS_KERNEL, COLUMN_FLAGS, FLAG_KERNEL, event);
    add_bit(values, FIELD_IS_SPIN, COLUMN_FLAGS, FLAG_SPIN, event);
    add_bit(values, FIELD_IS_WAIT, COLUMN_FLAGS, FLAG_WAIT, event);
    if (event_has(event, COLUMN_MEM_SRC) &&
        !(event->known & (BIT(COLUMN_LEVEL) | BIT(COLUMN_OUTCOME) | BIT(COLUMN_ACCESS))))
        data_source_describe(values->of[COLUMN_MEM_SRC], (struct processor){0}, event);
    settle_kind(values, event);
    return place_in_time(events, values, event)
               ?: place_in_thread(events, values, event)
               ?: note_topology(events, values)
               ?: note_what_was_recorded(events, event);
}

struct arrival {
    uint64_t process, time, tid, thread;
};

static int compare_arrivals(const void *left, const void *right) {
    const struct arrival *a = left, *b = right;
    return THREE_WAY(a->process, b->process) ?: THREE_WAY(a->time, b->time) ?: THREE_WAY(a->tid, b->tid);
}

// By each thread's earliest sample, so that the order of the rows does not matter.
static void number_threads(struct csv_events *events) {
    AUTO_ARRAY ARRAY(struct arrival) arrivals = {0};
    for (uint64_t id = 1; id <= events->first_seen.count; id++) {
        const struct thread_row *thread = catalog_thread(events->catalog, id);
        if (thread->tid != NO_NUMBER)
            ARRAY_PUSH(&arrivals,
                       (struct arrival){thread->process, events->first_seen.items[id - 1],
                                        thread->tid, id});
    }
    ARRAY_SORT(&arrivals, compare_arrivals);
    uint64_t thrid = 0;
    ARRAY_EACH(arrival, &arrivals) {
        struct thread_row thread = *catalog_thread(events->catalog, arrival->thread);
        thrid = arrival > arrivals.items && arrival[-1].process == arrival->process ? thrid + 1 : 1;
        thread.thrid = thrid;
        catalog_replace(events->catalog, TABLE_THREADS, arrival->thread, &thread);
    }
}

void csv_events_finish(struct csv_events *events) {
    struct catalog *catalog = events->catalog;
    if (!events->has_thrid)
        number_threads(events);
    fact_set_text(catalog, FACT_SOURCE, "csv");
    if (events->has_clock_samples || events->has_memory_samples)
        fact_set_text(catalog, FACT_MEM_UNIT,
                      events->has_clock_samples ? "ns"
                      : events->has_weight      ? "cycles"
                                                : "samples");
    if (events->has_states)
        fact_set_text(catalog, FACT_STATES, "imported");
    if (events->has_waits)
        fact_set_text(catalog, FACT_SYNC, events->has_traced_waits ? "agent" : "futex");
    if (events->has_time)
        fact_set_number(catalog, FACT_DURATION, events->last_time - events->first_time);
    fact_set_number(catalog, FACT_START, events->clock_start);
}

void csv_events_deinit(struct csv_events *events) {
    map_deinit(&events->processes);
    map_deinit(&events->threads);
    map_deinit(&events->cpus);
    ARRAY_FREE(&events->first_seen);
}
