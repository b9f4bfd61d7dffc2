// Tells a storm of context switches, in which it would cost too much to sample every one.
#pragma once

#include "base/allowance.h"

struct governor {
    bool in_storm;
    struct allowance samples;
    uint64_t window_start, window_switches;
};

struct governor governor_of(double samples_per_second, uint64_t now);
// Counts the switches since the last call. Returns whether `in_storm` has changed.
bool governor_update(struct governor *governor, uint64_t now, uint64_t switches);
