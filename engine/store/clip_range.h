// The range of time to which clip.h limits an experiment.
#pragma once

#include <stdint.h>

struct clip {
    uint64_t from, to; // as TSTAMP; `to` is outside, and 0 for no clip at all
};
