// Private to scale/: the reasons for which two sets of runs cannot be compared.
#pragma once

#include "measure/scale/growth.h"
#include "measure/scale/series.h"
#include "measure/statistics.h"

struct evidence {
    const struct series *series;
    const struct width *narrow, *wide;
    struct run_traits narrow_traits, wide_traits; // for the narrow runs, the most of any
    struct estimate speedup;
    struct estimate cpu_ratio; // narrow over wide, for the same work, without the narrow's spinning
    uint64_t samples;          // of the wide run
    struct growth growth;
    double busy_machine; // the share of the wide run's CPUs that its threads could not get
};

// The most work that the wide run may have done for each unit of the narrow ones'.
double most_work_ratio(const struct evidence *evidence);
// A sentence with the cause and the remedy, which the caller frees; or NULL.
char *find_doubt(const struct evidence *evidence);
// The same for a width whose run was ended.
char *explain_ended_run(const struct width *width);
