// Holds clock samples back until their neighbours in time have come, and then tells each how many
// threads ran during its period: the CPU time of all samples there, over the period's length.
#pragma once

#include "base/array.h"
#include "store/writer.h"

struct busy_slot {
    uint64_t index; // of the stretch of time that it is now used for
    uint64_t cpu_time;
};

struct threads_running {
    ARRAY(struct event) held;
    struct busy_slot *slots; // a ring
};

void threads_running_deinit(struct threads_running *running);

// The sample has a TSTAMP.
void threads_running_hold(struct threads_running *running, const struct event *sample);
MUST_CHECK struct error *threads_running_write(struct threads_running *running, uint64_t before,
                                               struct writer *writer);
