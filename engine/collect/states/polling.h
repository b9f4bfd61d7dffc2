// Chooses which threads to look at through /proc, and applies what was seen. Times are TSTAMPs.
#pragma once

#include "collect/budget.h"
#include "collect/states/observation.h"
#include "locate/naming/namer.h"

struct poller {
    struct namer *namer;
    struct intervals *intervals;
    uint64_t start;      // the monotonic time of TSTAMP 0
    bool samples_storms; // else the threads are polled while one lasts
    size_t next_turn;    // in the list of threads
    struct spender *spender;
    uint64_t refused; // times that /proc would not say what a thread waits for
};

struct poller poller_of(struct namer *namer, uint64_t start, bool samples_storms,
                        struct spender *spender);

// Looks at some threads. What it saw comes back, in its turn, to poller_apply.
void poller_look(struct poller *poller, uint64_t time, struct run *observations);
void poller_apply(struct poller *poller, const struct observation *observation, uint64_t time);
