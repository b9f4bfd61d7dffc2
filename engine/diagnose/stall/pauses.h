// Private to diagnose/: the pauses of which a stall is made, and what caused each.
//
// A pause is a stretch in which several threads wait on one thing, none gets through, and after
// which they go on together. In a mere queue they go on one by one.
#pragma once

#include "diagnose/intervals.h"

enum {
    SHORTEST_PAUSE_MS = 20,
    PAUSES_LISTED = 64,
};

enum cause_kind {
    CAUSE_UNSEEN,
    CAUSE_SLEEPER,   // a thread slept through the pause, and woke just before its end
    CAUSE_RUNNER,    // a thread ran through it
    CAUSE_PREEMPTED, // a thread was kept off the CPU: the machine's doing, not the program's
    CAUSE_BUSY_LOCK, // the lock did change hands, among other threads
};

struct pause {
    uint64_t start, end;
    uint64_t first_wait, last_resumed; // of the threads that it held up
    number_list threads;               // sorted
    // Sleeps without a stack may be waits on the same thing, so where many of them end during the
    // pause, it may be none. Only a thread that is seen to sleep elsewhere can then have caused it.
    size_t unseen_ends;
    number_list seen_sleepers;
    struct {
        enum cause_kind kind;
        uint64_t thread, stack, start;
        bool is_recorded; // else it is inferred from what coincided
    } cause;
};

typedef ARRAY(struct pause) pause_list;

void pause_deinit(struct pause *pause);
void pause_list_deinit(pause_list *pauses);

// `waits` are on one thing, in order of their ends. The pauses come in order of time.
void pauses_find(const struct interval *waits, size_t count, pause_list *pauses);
struct pause *pause_at(const pause_list *pauses, uint64_t time); // or NULL
uint64_t paused_time(const pause_list *pauses);
// A filter on their times, `with_queue` from the first wait to the last. Pauses past those that can
// be listed share the last range. The caller frees it.
char *time_clause(const pause_list *pauses, bool with_queue);

// Infers causes from the other threads of the process, whatever the user's filter keeps.
MUST_CHECK struct error *pauses_explain(const struct survey *survey, const struct interval *wait,
                                        pause_list *pauses);
// Replaces those with the holders and wakers that were recorded. `thing` is a clause.
MUST_CHECK struct error *pauses_read_causes(const struct survey *survey, const char *thing,
                                            pause_list *pauses);
// The pause whose cause accounts for the most time.
const struct pause *main_cause(const pause_list *pauses);
