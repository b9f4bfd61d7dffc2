#include "import/perf/events.h"

#include "perf/event_names.h"

#include <inttypes.h>

// The bits of sample_type that the decoder can step over.
#define KNOWN_SAMPLE_FIELDS (2 * (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT - 1)

enum {
    EVENT_NAME_LIMIT = 512,
    MADE_UP_IDS = 1000000000, // what perf adds to the trace's id for the events that it makes
};

void perf_events_deinit(struct perf_events *events) {
    ARRAY_EACH(event, &events->list) {
        free(event->name);
        free(event->metric);
    }
    ARRAY_FREE(&events->list);
    map_deinit(&events->by_id);
}

static struct error *check_can_be_told_apart(const struct perf_events *events,
                                             const struct perf_layout *added, uint64_t offset) {
    if (!events->list.count)
        return NULL;
    uint64_t first = events->list.items[0].layout.sample_type, both = first & added->sample_type;
    uint64_t round_id = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    if (both & PERF_SAMPLE_IDENTIFIER ||
        (both & PERF_SAMPLE_ID && !((first ^ added->sample_type) & round_id)))
        return NULL;
    return perf_damaged(offset, "the samples of its events hold no id to tell them apart by");
}

struct error *perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids,
                              uint64_t offset) {
    struct recorded_event event = {0};
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return perf_damaged(offset, "an event's description has only %zu bytes", attr.size);
    if (events->list.count == PERF_EVENTS_LIMIT ||
        events->by_id.count + cursor_left(&ids) / sizeof(uint64_t) > PERF_IDS_LIMIT)
        return error_new("over the limit of %d events or %d event ids at offset %" PRIu64
                         "; record fewer events",
                         PERF_EVENTS_LIMIT, PERF_IDS_LIMIT, offset);
    memcpy(&event.attr, attr.bytes, min_u64(attr.size, sizeof event.attr));
    if (event.attr.sample_type & ~KNOWN_SAMPLE_FIELDS)
        return error_new("the event at offset %" PRIu64 " has unknown sample fields (0x%" PRIx64
                         "): the file is damaged, or needs a newer mobj",
                         offset, (uint64_t)event.attr.sample_type & ~KNOWN_SAMPLE_FIELDS);
    event.layout = perf_layout_of(&event.attr);
    TRY(check_can_be_told_apart(events, &event.layout, offset));
    struct cursor first_id = ids;
    event.is_made_by_perf = event.attr.type == PERF_TYPE_HARDWARE && !event.attr.precise_ip &&
                            event.attr.sample_type & PERF_SAMPLE_DATA_SRC &&
                            cursor_u64(&first_id) >= MADE_UP_IDS;
    while (cursor_left(&ids) >= sizeof(uint64_t))
        map_insert(&events->by_id, cursor_u64(&ids), 0, NULL)->number = events->list.count;
    ARRAY_PUSH(&events->list, event);
    return NULL;
}

struct recorded_event *perf_events_find(const struct perf_events *events, uint64_t id) {
    const struct map_entry *entry = map_find(&events->by_id, id, 0);
    return entry ? &events->list.items[entry->number] : NULL;
}

struct error *perf_events_identify(const struct perf_events *events,
                                   const struct raw_record *record, uint32_t *index) {
    uint64_t id;
    *index = 0;
    if (!events->list.count)
        return perf_damaged(record->offset, "a record comes before any event is described");
    // The records that perf makes up for what was already running have the id 0.
    if (events->list.count == 1 ||
        !perf_record_peek_id(&events->list.items[0].layout, record->bytes, record->size, &id) ||
        !id)
        return NULL;
    const struct recorded_event *event = perf_events_find(events, id);
    if (event)
        *index = (uint32_t)(event - events->list.items);
    else if (record->type == PERF_RECORD_SAMPLE)
        return perf_damaged(record->offset, "no event has this sample's id, %" PRIu64, id);
    return NULL;
}

void recorded_event_rename(struct recorded_event *event, const char *name) {
    free(event->name);
    event->name = copy_substring(name, strnlen(name, EVENT_NAME_LIMIT));
}

void perf_events_name_by_config(struct perf_events *events, struct cursor entry) {
    uint64_t config = cursor_u64(&entry);
    const char *name = cursor_string(&entry);
    ARRAY_EACH(event, &events->list)
        if (*name && !event->name && event->attr.config == config) {
            recorded_event_rename(event, name);
            return;
        }
}

// Latencies, faults and cycles cannot be added, so only the best kind of event counts in `mem`.
static int memory_rank(const struct recorded_event *event) {
    const struct perf_event_attr *attr = &event->attr;
    struct sample_meaning meaning = sample_meaning_of(attr);
    if (meaning.kind != KIND_MEMORY)
        return 0;
    if (event->is_made_by_perf)
        return 4;
    if (!meaning.samples_any_instruction)
        return 3;
    bool is_precise = attr->precise_ip || attr->type >= PERF_TYPE_MAX;
    if (!is_precise)
        return 1;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE;
    return attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE && !is_generic ? 4 : 2;
}

static bool samples_switches(const struct recorded_event *event) {
    const struct perf_event_attr *attr = &event->attr;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return event->name && starts_with(event->name, "sched:sched_switch");
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

static void decide_meaning(const struct perf_events *events, struct recorded_event *event) {
    event->meaning = sample_meaning_of(&event->attr);
    int rank = memory_rank(event);
    ARRAY_EACH(other, &events->list) {
        event->meaning.is_outside_mem |=
            memory_rank(other) > 0 &&
            (event->meaning.kind == KIND_CLOCK
                 ? event->attr.sample_type & PERF_SAMPLE_REGS_USER
                 : event->meaning.counts_all_stores &&
                       sample_meaning_of(&other->attr).counts_tagged_loads);
        bool is_second_clock =
            event->meaning.kind == KIND_CLOCK && other < event && other->meaning.kind == KIND_CLOCK;
        if (is_second_clock || (rank && memory_rank(other) > rank))
            event->meaning.kind = KIND_COUNTER;
    }
    event->samples_switches = samples_switches(event);
}

static uint64_t pmu_of(const struct perf_event_attr *attr) {
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return is_generic ? attr->config >> 32 : attr->type;
}

// The same event on two kinds of core is one metric. Any other two must not be added.
static bool is_metric_taken(const struct perf_events *events, const struct recorded_event *event) {
    for (const struct recorded_event *other = events->list.items; other < event; other++)
        if (!strcmp(other->metric, event->metric) &&
            (pmu_of(&other->attr) == pmu_of(&event->attr) || !pmu_of(&other->attr) ||
             !pmu_of(&event->attr)))
            return true;
    return false;
}

static void decide_metric(const struct perf_events *events, struct recorded_event *event) {
    event->metric = event_metric_name(&event->attr, event->name);
    if (event->name && is_metric_taken(events, event)) {
        free(event->metric);
        event->metric = event_metric_spelling(event->name);
    }
    if (is_metric_taken(events, event)) {
        AUTO_FREE char *taken = event->metric;
        event->metric = format_string("%s_%td", taken, event - events->list.items + 1);
    }
}

// The others may only carry a trace or side records, and are counters only if they have samples.
static bool surely_counts(const struct perf_event_attr *attr) {
    return attr->type < PERF_TYPE_MAX &&
           (attr->type != PERF_TYPE_SOFTWARE || attr->config < PERF_COUNT_SW_DUMMY);
}

void perf_events_settle(struct perf_events *events, struct processor processor,
                        struct catalog *catalog) {
    while (events->settled < events->list.count) {
        struct recorded_event *event = &events->list.items[events->settled++];
        decide_meaning(events, event);
        event->meaning.processor = processor;
        decide_metric(events, event);
        if (surely_counts(&event->attr))
            perf_events_counter(events, event, catalog);
    }
}

uint64_t perf_events_counter(struct perf_events *events, struct recorded_event *event,
                             struct catalog *catalog) {
    for (size_t i = 0; i < events->settled && !event->meaning.counter; i++)
        if (!strcmp(events->list.items[i].metric, event->metric))
            event->meaning.counter = events->list.items[i].meaning.counter;
    if (!event->meaning.counter) {
        struct counter_row row = {event->metric, event->name ? event->name : event->metric};
        event->meaning.counter = catalog_add_counter(catalog, &row);
    }
    return event->meaning.counter;
}
