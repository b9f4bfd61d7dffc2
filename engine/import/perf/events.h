// The events that a perf.data was recorded with: their ids and names, and what their samples mean.
#pragma once

#include "base/map.h"
#include "import/perf/stream.h"
#include "perf/sample_event.h"

enum {
    PERF_EVENTS_LIMIT = 4096,
    PERF_IDS_LIMIT = 1 << 21,
};

struct recorded_event {
    struct perf_event_attr attr;
    struct perf_layout layout;
    char *name;           // NULL until the file tells it
    bool is_made_by_perf; // from an SPE trace, in which one operation may be several events
    // These are set by perf_events_settle.
    char *metric;
    struct sample_meaning meaning;
    bool samples_switches; // its samples say what a thread that leaves its CPU waits for
};

struct perf_events { // a zeroed one is empty
    ARRAY(struct recorded_event) list;
    struct map by_id;
    size_t settled;
};

void perf_events_deinit(struct perf_events *events);

// The attr may be of any size that perf has written. `offset` is for messages.
MUST_CHECK struct error *perf_events_add(struct perf_events *events, struct cursor attr,
                                         struct cursor ids, uint64_t offset);
struct recorded_event *perf_events_find(const struct perf_events *events, uint64_t id); // or NULL
// The index of the event that wrote one of the kernel's records.
MUST_CHECK struct error *perf_events_identify(const struct perf_events *events,
                                              const struct raw_record *record, uint32_t *index);

void recorded_event_rename(struct recorded_event *event, const char *name);
// Takes a name from the oldest form of the file: a config, and 64 bytes of text.
void perf_events_name_by_config(struct perf_events *events, struct cursor entry);

// Decides the meanings and metrics of the events that were added since the last call. Names come
// after attrs in a pipe, so call it as late as can be.
void perf_events_settle(struct perf_events *events, struct processor processor,
                        struct catalog *catalog);
// The settled event's id in TABLE_COUNTERS.
uint64_t perf_events_counter(struct perf_events *events, struct recorded_event *event,
                             struct catalog *catalog);
