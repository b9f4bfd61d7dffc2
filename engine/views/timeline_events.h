// Private to the timeline: reads scanned events as stretches of time in one state, and keeps the
// traced waits that hide whatever lies inside them.
#pragma once

#include "query/run/scan.h"
#include "views/thread_state.h"

enum stretch_column {
    STRETCH_THREAD,
    STRETCH_TSTAMP,
    STRETCH_KIND,
    STRETCH_PERIOD,
    STRETCH_LENGTH,
    STRETCH_IS_SPIN,
    STRETCH_IS_WAIT,
    STRETCH_WAIT_KIND,
    STRETCH_COLUMN_COUNT
};

#define STRETCH_COLUMNS                                                                            \
    "THREAD_UID", "TSTAMP", "KIND", "PERIOD", "EVT_TIME", "IS_SPIN", "IS_WAIT", "WAIT_KIND"

#define NO_THREAD UINT64_MAX

struct stretch {
    uint64_t thread_uid; // or NO_THREAD
    struct time_range range;
    uint64_t weight; // how many like it this one stands for
    enum thread_state state;
    enum event_kind kind;
};

static inline uint64_t add_saturating(uint64_t left, uint64_t right) {
    return left + right < left ? UINT64_MAX : left + right;
}

static inline bool is_interval(enum event_kind kind) {
    return kind_is(kind, KINDS_INTERVAL);
}

static inline enum thread_state interval_state(const struct scan_column *columns, size_t row) {
    if (columns[STRETCH_IS_WAIT].values[row])
        return wait_kind_is(columns[STRETCH_WAIT_KIND].values[row], WAITS_IN_SYNC) ? STATE_LOCK_WAIT
                                                                                   : STATE_IDLE;
    return columns[STRETCH_KIND].values[row] == KIND_PREEMPTED ? STATE_PREEMPTED : STATE_BLOCKED;
}

// A clock sample stands for the period that it ends; any other sample for one instant.
static inline struct stretch stretch_of(const struct scan_column *columns, size_t row) {
    uint64_t time = columns[STRETCH_TSTAMP].values[row], length = 1;
    uint64_t period = columns[STRETCH_PERIOD].known[row] ? columns[STRETCH_PERIOD].values[row] : 1;
    struct stretch stretch = {
        .thread_uid =
            columns[STRETCH_THREAD].known[row] ? columns[STRETCH_THREAD].values[row] : NO_THREAD,
        .weight = 1,
        .state = columns[STRETCH_IS_SPIN].values[row] ? STATE_SPINNING : STATE_RUNNING,
        .kind = (enum event_kind)columns[STRETCH_KIND].values[row],
    };
    if (stretch.kind == KIND_CLOCK) {
        length = period;
        time -= min_u64(time, period);
    } else if (is_interval(stretch.kind)) {
        length = columns[STRETCH_LENGTH].values[row];
        stretch.weight = period;
        stretch.state = interval_state(columns, row);
    }
    stretch.range = (struct time_range){time, add_saturating(time, length)};
    return stretch;
}

// Scans STRETCH_COLUMNS of the events that the filter keeps and that may touch the range.
// `condition` is one more clause, or NULL.
MUST_CHECK struct error *scan_stretches(struct analysis *analysis, const char *filter,
                                        const char *condition, struct time_range range,
                                        scan_visitor *visit, void *context);
// The filter of such a scan. The caller frees it.
char *stretch_filter(const struct analysis *analysis, const char *filter, const char *condition,
                     struct time_range range);

struct traced_wait {
    uint64_t thread_uid;
    struct time_range range;
};

typedef ARRAY(struct traced_wait) traced_waits; // by thread, then time; none overlap

MUST_CHECK struct error *traced_waits_collect(struct analysis *analysis, const char *filter,
                                              struct time_range range, traced_waits *waits);
// The index of the first wait that ends after `time` in that thread, or is in a later thread.
size_t traced_waits_search(const traced_waits *waits, uint64_t thread_uid, uint64_t time);
