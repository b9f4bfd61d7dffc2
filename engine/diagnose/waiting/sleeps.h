// Private to diagnose/: sleeps, with those that have no stack. An ordinary user's recording has the
// length of every sleep, but the stack of only some. A thread's other sleeps are taken to lie where
// it was seen to sleep, in the same proportions.
#pragma once

#include "diagnose/survey.h"

#define LACKS_PLACE "(!KNOWN(STACK_ID) && !KNOWN(WAIT_KIND))"

struct sleeps {
    double time, count; // estimates
    uint64_t threads;
};

MUST_CHECK struct error *estimate_sleeps(const struct survey *survey, const char *clause,
                                         struct sleeps *sleeps);
