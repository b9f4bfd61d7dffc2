// What top shows of a recording, and when it looks again.
#pragma once

#include "diagnose/diagnosis.h"
#include "reading.h"

struct question { // it owns its strings
    char *by, *filter;
    char *metrics; // or NULL
};

// A piece of work that is repeated no more often than its share of a CPU allows.
struct pace {
    uint64_t due; // by the monotonic clock
    uint64_t interval;
};

struct watch {
    const struct call *call; // for the definitions
    struct reading reading;
    ARRAY(struct question) questions; // the last is the current one, and the rest are for undo
    uint64_t window;                  // ns
    bool shows_all, is_paused;
    size_t most_rows;

    struct table table;
    size_t selected;
    struct diagnosis diagnosis;
    uint64_t diagnosed_at; // as TSTAMP
    bool is_diagnosed;
    struct pace table_pace, diagnosis_pace;
    char *message; // for the last line; or NULL
};

static inline const struct question *watch_question(const struct watch *watch) {
    return &watch->questions.items[watch->questions.count - 1];
}

bool watch_is_live(const struct watch *watch); // the file may still grow
uint64_t watch_end(const struct watch *watch); // the TSTAMP that it has reached

// Changes the parts that are not NULL. A failure changes nothing. Empty metrics are the defaults.
MUST_CHECK struct error *watch_ask(struct watch *watch, const char *by, const char *filter,
                                   const char *metrics);
MUST_CHECK struct error *watch_undo(struct watch *watch);
// Answers the question again, and has the findings follow.
MUST_CHECK struct error *watch_answer(struct watch *watch);
// Does what is due, and tells whether anything was.
bool watch_update(struct watch *watch);
void watch_tell(struct watch *watch, struct error *error); // takes it, to show its message
void watch_deinit(struct watch *watch);
