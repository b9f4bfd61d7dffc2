// What each thread did, as spans of time that do not overlap. Unlike the timeline it has no bins.
//
// A wait's slices are joined. A traced wait hides the sleeps inside it, and any interval hides the
// samples, each of which stands for the period that it ends.
#pragma once

#include "views/timeline_events.h"

enum {
    SPAN_EVENTS_LIMIT = 10000000
};

struct thread_span {
    uint64_t thread_uid; // or NO_THREAD
    struct time_range range;
    uint64_t weight;      // how many like it this one stands for
    uint64_t stack;       // id in TABLE_STACKS, or 0
    uint64_t lock, space; // for a wait; else 0
    enum thread_state state;
    enum wait_kind wait_kind; // or WAIT_KIND_COUNT
    bool is_continued;        // a later slice of an interval
};

static inline bool span_is_sampled(const struct thread_span *span) {
    return span->state == STATE_RUNNING || span->state == STATE_SPINNING;
}

typedef ARRAY(struct thread_span) thread_spans; // by thread, then time

MUST_CHECK struct error *thread_spans_find(struct analysis *analysis, const char *filter,
                                           thread_spans *spans);
const struct thread_span *thread_span_at(const thread_spans *spans, uint64_t thread_uid,
                                         uint64_t time); // or NULL
