// `mobj try`: runs a command without and with each trial, in turn, and says what changed.
#pragma once

#include "measure/statistics.h"
#include "measure/trials/trial.h"

enum difference {
    NO_MEASURABLE_DIFFERENCE,
    FASTER,
    SLOWER
};

struct tried {
    struct trial trial;
    timing_list runs;                   // the first is paired with the first plain run, and so on
    struct estimate speedup, cpu_ratio; // the CPU time for the same work, with over without
    enum difference difference;
};

struct trying { // a zeroed one is empty
    ARRAY(struct tried) trials;
    timing_list plain; // only whole rounds count, so each trial has as many runs
};

// Adds a trial by its name, as in `pad-heap=list.c:12`.
MUST_CHECK struct error *trying_add(struct trying *trying, const char *name);
size_t trying_run_count(const struct trying *trying, size_t rounds);
// After a failure, the figures are those of the rounds that were finished.
MUST_CHECK struct error *trying_run(struct trying *trying, struct runner *runner, size_t rounds);
// Whether the runs all took one time although nothing said how much they did in it.
bool trying_seems_fixed_in_time(const struct trying *trying);
void trying_deinit(struct trying *trying);
