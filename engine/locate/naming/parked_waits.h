// Waits of tasks that park inside their runtime, which are found by polling a live process.
//
// A task is no thread, so its wait is written on a stand-in. A process has as many of those as the
// machine has CPUs, since no more tasks could have run in the time.
#pragma once

#include "locate/naming/naming.h"

struct parked_waits {
    struct map processes; // by address space
    size_t stand_ins;     // of each
    uint64_t next_poll, last_cost;
};

void parked_waits_deinit(struct parked_waits *waits);
// Call it often. `now` is a TSTAMP. It takes at most a hundredth of the time.
void parked_waits_poll(struct parked_waits *waits, struct naming *naming, uint64_t now,
                       bool is_paused);
