// The second half of the path from records to events, for a recording and an import alike. It
// unwinds and names what the locator passes on, follows thread states, and writes the events.
// For one thread at a time. Times are TSTAMPs.
#pragma once

#include "locate/naming/intervals.h"
#include "locate/naming/parked_waits.h"

struct namer { // fill in the first five members of `naming`, and zero the rest
    struct naming naming;
    struct intervals *intervals; // owned; NULL leaves thread states out
    struct parked_waits parked;
};

void namer_deinit(struct namer *namer);

entry_sink namer_take; // its context is the namer
// Writes what was held back, and gives back the memory of what ended a while before `time`.
void namer_forget_ended(struct namer *namer, uint64_t time);
// Ends the intervals that are open.
void namer_finish(struct namer *namer, uint64_t end);
