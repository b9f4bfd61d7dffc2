// What each thread was doing, over time. It rests on tokens alone, so no rc file changes it.
//
// Time inside a traced wait counts once, as that wait: the blocked intervals, preemptions and
// samples that it covers add nothing.
#pragma once

#include "query/query.h"
#include "views/thread_state.h"

enum {
    TIMELINE_BINS_LIMIT = 4096,
    TIMELINE_CELLS_LIMIT = 1 << 21 // rows times bins
};

struct timeline_request {
    const char *filter;      // NULL or "" keeps every event
    struct time_range range; // with a `to` of 0, that of the filtered events
    size_t bins;             // at most; a bin is a whole number of ns
    size_t offset, limit;    // of the threads, in order of creation; a limit of 0 is all
};

struct timeline_bin {
    uint64_t time[STATE_COUNT]; // ns. Samples are estimates, so the sum may pass the bin's width
};

struct timeline_row {
    struct key thread_uid;
    uint64_t thread; // id in TABLE_THREADS; 0 for the events that have none
    struct timeline_bin total, *bins;
};

struct timeline {
    char *filter; // "" for none
    struct time_range range;
    uint64_t bin_width;
    size_t bin_count;
    bool recorded[STATE_COUNT];
    // Without CPU time, STATE_RUNNING fills each bin that has a sample, and is not `recorded`.
    bool marks_samples;
    size_t threads; // that have filtered events in the range, before offset and limit
    struct timeline_row *rows;
    size_t row_count;
    struct timeline_row all; // summed over every thread, shown or not
    string_list notes;
};

// On failure the timeline is left zeroed. timeline_deinit accepts a zeroed one.
MUST_CHECK struct error *timeline_run(struct analysis *analysis,
                                      const struct timeline_request *request,
                                      struct timeline *timeline);
void timeline_deinit(struct timeline *timeline);
#define AUTO_TIMELINE CLEANUP(timeline_deinit)

// The state that took most of a bin, or STATE_COUNT for an empty one.
enum thread_state timeline_main_state(const struct timeline_bin *bin);

// The time that the experiments cover, whatever the filter; 0 to 0 where events have no time.
struct time_range recorded_time_range(const struct analysis *analysis);

struct timeline_moment {
    bool found;
    enum thread_state state;
    struct time_range range; // a sliced interval runs from its true start to this slice's end
    uint64_t stack;          // id in TABLE_STACKS, or 0
    struct key address, space, cpu, wait_kind;
};

// The thread's filtered event at `time`, or else the nearest within `reach` ns of it.
MUST_CHECK struct error *timeline_moment_at(struct analysis *analysis, const char *filter,
                                            struct key thread_uid, uint64_t time, uint64_t reach,
                                            struct timeline_moment *moment);
