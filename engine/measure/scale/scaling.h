// What a series of runs says: the speedup, where the rest of it was lost, and what each fix would
// gain. See docs/gain.md.
#pragma once

#include "diagnose/diagnosis.h"
#include "measure/scale/series.h"
#include "measure/statistics.h"

struct gain {
    bool is_known;
    struct estimate cpu; // the share of the widest run's CPU time that the fix would save
    double elapsed;      // the same of its elapsed time, if the freed CPUs found work
};

struct scaling {
    struct estimate *speedups; // for each width, over the narrowest that has runs
    const struct width *narrow, *wide;
    const char *file;           // the widest run that was diagnosed
    struct diagnosis diagnosis; // of it
    struct gain *gains;         // for each finding
    char *doubt;                // printable: why there are no gains and no losses; or NULL
    double losses[LOSS_COUNT];  // of speedup; they add up to the ideal less the measured
    string_list notes;          // printable
};

// The widest width must have a run. Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *scaling_judge(struct scaling *scaling, const struct series *series);
void scaling_deinit(struct scaling *scaling);

extern const struct loss_name { const char *name, *meaning; } loss_names[LOSS_COUNT];
