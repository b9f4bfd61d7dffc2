// What changed between two recordings as a whole: their times, where these went, and the findings.
#pragma once

#include "diagnose/diagnosis.h"
#include "query/analysis.h"
#include "views/comparison.h"

struct time_change {
    const char *name;
    double times[SIDE_COUNT]; // ns; NaN where it was not recorded
    double error;             // of their difference, from sampling alone; 95%
};

enum fate {
    FINDING_NEW,
    FINDING_KEPT,
    FINDING_GONE,
    FATE_COUNT
};

struct finding_change {
    enum fate fate;
    const struct finding *findings[SIDE_COUNT]; // NULL on a side that lacks it
    struct time_change cost;
};

struct changes {
    struct diagnosis diagnoses[SIDE_COUNT];
    struct time_change elapsed, cpu;
    ARRAY(struct time_change) breakdown;
    ARRAY(struct finding_change) findings;
    string_list notes; // printable: what makes a finding's absence on one side say little
};

// Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *changes_init(struct changes *changes,
                                      struct analysis *const analyses[SIDE_COUNT],
                                      const char *filter);
void changes_deinit(struct changes *changes);

bool is_within_sampling_error(const struct time_change *change);
size_t changes_count(const struct changes *changes, enum fate fate);
