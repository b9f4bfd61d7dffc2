// Bounds the cost of sampling context switches, by choosing how many switches share one sample.
//
// The kernel does not pass a change of period on to inherited events, so there is one event for
// each of a few periods, and one of them is enabled at a time.
#pragma once

#include "collect/allowance.h"

#include <stddef.h>

enum {
    SWITCH_GEARS = 4
};

// Primes, so as not to keep step with a program's own cycle.
extern const uint64_t switch_periods[SWITCH_GEARS];

struct governor {
    size_t gear; // in switch_periods
    struct allowance samples;
    uint64_t window_start, window_switches;
};

struct governor governor_of(double samples_per_second, uint64_t now);
// Counts the switches since the last call, and may change `gear`.
void governor_update(struct governor *governor, uint64_t now, uint64_t switches);
