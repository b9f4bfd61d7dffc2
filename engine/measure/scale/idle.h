// Why CPUs stood idle in a recorded run.
#pragma once

#include "diagnose/kinds.h"
#include "measure/scale/profile.h"

// Adds to `losses` the time, in ns, for which the run left any of its `cpus` unused.
MUST_CHECK struct error *divide_idle_time(struct analysis *analysis, const struct timing *timing,
                                          size_t cpus, double losses[LOSS_COUNT]);
