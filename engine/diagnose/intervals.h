// Private to diagnose/: intervals off the CPU, put together again from their slices.
#pragma once

#include "diagnose/survey.h"

struct interval {
    uint64_t thread, start, end, stack, space;
    uint64_t word;        // the address that it sleeps on, which `lock` may round down
    struct location lock; // zeros where it waits on none
    enum event_kind kind;
    enum wait_kind wait_kind; // WAIT_KIND_COUNT for none
};

typedef ARRAY(struct interval) interval_list;

// Appends those that the filter keeps, in order of their ends. Estimates that stand for several
// intervals have no place in time, and are left out.
MUST_CHECK struct error *intervals_collect(const struct survey *survey, const char *filter,
                                           interval_list *intervals);
