// Private to diagnose/: sleeps for the answer to a message that the sleeper has just sent.
#pragma once

#include "diagnose/survey.h"

enum round_trip {
    TRIP_NONE,
    TRIP_SEEN,
    TRIP_IN_DOUBT, // hardly a send was sampled anywhere, and the function has too few samples
};

// Whether a function of the sleep's stack sends as well, and leaves the work to its callers. A
// server's loop also receives and sends, but works in between. `sleepers` is a clause.
MUST_CHECK struct error *look_for_round_trip(const struct survey *survey, const char *sleepers,
                                             uint64_t stack, enum round_trip *trip);
