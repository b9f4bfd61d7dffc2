// Private to diagnose/: a wake-up storm in a recording that has no wakers.
#pragma once

#include "diagnose/survey.h"

#define ADVICE_FOR_A_BROADCAST                                                                     \
    "Wake one thread for each piece of work (pthread_cond_signal, notify_one). If the threads "    \
    "wait for different things, give each thing its own condition. If all do have work, give "     \
    "them more at a time, or use fewer threads."

MUST_CHECK struct error *look_for_crowd(struct survey *survey);
// The woken `threads`, a clause, all rush for the mutex at the stacks of their sleeps. That is the
// storm's doing, and as they have no work, it loses no time.
MUST_CHECK struct error *claim_mutex_of_crowd(struct survey *survey, const char *threads,
                                              const number_list *sleep_stacks);
// The instruction at which the user's code made the stack's call, or 0.
uint64_t own_call_of(const struct catalog *catalog, uint64_t stack);
bool is_at_one_of(const struct catalog *catalog, const number_list *stacks, uint64_t stack);
