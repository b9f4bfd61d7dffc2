// Why CPUs stood idle in a recorded run.
#pragma once

#include "diagnose/kinds.h"
#include "measure/scale/profile.h"

// Divides the time for which the run left any of its `cpus` unused, into shares that add up to 1.
MUST_CHECK struct error *divide_idle_time(struct analysis *analysis, const struct timing *timing,
                                          size_t cpus, double shares[LOSS_COUNT]);
