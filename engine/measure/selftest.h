// Records a workload whose addresses are known through each source, and says what was right.
#pragma once

#include "base/array.h"
#include "collect/recording_options.h"

enum selftest_outcome {
    SELFTEST_RIGHT,
    SELFTEST_WRONG,
    SELFTEST_NOT_GIVEN, // and a source need not give it
};

struct selftest_result {
    enum sample_source source;
    const char *name, *title;
    enum selftest_outcome outcome;
    uint64_t right, samples; // of those that the check is about
};

typedef ARRAY(struct selftest_result) selftest_results;

// Appends the results of one source, which records into `path`. Call it while mobj has one thread.
MUST_CHECK struct error *selftest_source(enum sample_source source, const char *path,
                                         selftest_results *results);
