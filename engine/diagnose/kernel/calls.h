// What the findings about the kernel share: its time by system call and by calling line.
#pragma once

#include "diagnose/survey.h"

enum {
    LEAST_KERNEL_SAMPLES = 10
};

struct calling {
    const char *call; // the catalog's; NULL where it is not known
    uint64_t stack;
};

// Adds the exhibit `code`: the calls and their callers that cost most in the clause's events, by
// the sum of `metrics`. `top` gets the costliest.
MUST_CHECK struct error *exhibit_calls(const struct survey *survey, struct finding *finding,
                                       const char *clause, const char *metrics,
                                       struct calling *top);
// `read, called by fetch at fetch.c:9`. The caller frees it.
char *calling_phrase(const struct catalog *catalog, struct calling calling);

// Whether it can go into a filter and into sentences as it is.
bool is_plain_call_name(const char *call);
// A clause for the calls in a list for is_among. It names only those that the catalog has, since a
// pattern that matches nothing draws a warning. The caller frees it.
char *calls_clause(const struct catalog *catalog, const char *calls);
// `clause`, less the events of the kernel-lock findings so far. The caller frees it.
char *without_found_locks(const struct survey *survey, const char *clause);
MUST_CHECK struct error *cpu_time_of(const struct survey *survey, const char *clause,
                                     uint64_t *time);
// A program that is nearly idle spends what little it uses in the kernel, and has no fault.
bool keeps_a_cpu_busy(const struct survey *survey, uint64_t time);
// Adds the value `estimated`, and if the clause's time is so, a sentence to the summary.
MUST_CHECK struct error *tell_if_estimated(const struct survey *survey, struct finding *finding,
                                           const char *clause);
