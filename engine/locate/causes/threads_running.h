// Holds clock samples back until their neighbours in time have come, and then tells each how many
// threads ran during its period: the CPU time of all samples there, over the period's length.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "store/writer.h"

struct busy_slot {
    uint64_t index; // of the stretch of time that it is now used for
    uint64_t cpu_time;
};

struct period {
    uint64_t start, end;
};

struct held_sample {
    struct period period;
    struct event event;
};

struct threads_running {
    ARRAY(struct held_sample) held;
    struct map
        threads; // with subkey 0, the end of its last period; with 1, CPU time not placed yet
    struct busy_slot *slots; // a ring
};

void threads_running_deinit(struct threads_running *running);

// The sample has a TSTAMP and a THREAD.
void threads_running_hold(struct threads_running *running, const struct event *sample);
MUST_CHECK struct error *threads_running_write(struct threads_running *running, uint64_t before,
                                               struct writer *writer);
