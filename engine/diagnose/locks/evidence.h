// Private to diagnose/: which waits for a lock are evidence that it is contended.
#pragma once

#include "diagnose/survey.h"

// The time of the clause's waits, without those that prove nothing:
// - Short waits to take a mutex again, on the way out of a condition's wait. Those threads had no
//   work, and their waker had yet to let go or they had yet to get a CPU.
// - An estimate that rests on only a few sampled waits.
MUST_CHECK struct error *telling_waits(const struct survey *survey, const char *clause,
                                       uint64_t *time);
