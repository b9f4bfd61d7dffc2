// Turns the fields of CSV rows into events, and into the threads, CPUs and facts that they imply.
#pragma once

#include "base/map.h"
#include "import/csv/fields.h"

struct field_values {
    uint64_t known; // a bit for each field
    uint64_t of[FIELD_COUNT];
};

struct recent_thread {
    uint64_t pid, tid, thread, process;
};

struct csv_events { // zeroed but for its first two members
    struct catalog *catalog;
    bool spaces_are_given; // the file has an ASID column
    struct map processes, threads, cpus;
    struct recent_thread recent[256];
    uint64_t owned_space;   // the last one known to have its process
    number_list first_seen; // each thread's earliest time, by its id - 1
    uint64_t first_time, last_time, clock_start;
    bool has_time, has_clock_start, has_thrid;
    bool has_clock_samples, has_memory_samples, has_weight, has_states, has_waits, has_traced_waits;
};

// Returns NULL, or what is wrong with the row.
const char *csv_events_convert(struct csv_events *events, const struct field_values *values,
                               struct event *event);
void csv_events_finish(struct csv_events *events);
void csv_events_deinit(struct csv_events *events);
