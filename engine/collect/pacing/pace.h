// Decides how thinly one source is to be sampled, so that it keeps within its grant.
#pragma once

#include "collect/budget.h"

struct pace {
    struct spender *spender;
    uint64_t cost; // ns for each record
    // One in so many events or windows is kept. A record from before `changed_at` has the earlier.
    uint64_t one_in, earlier_one_in, changed_at;
    // Since the last decision: the events that the records stand for, and how long it was on.
    uint64_t events, time_on;
    uint64_t draws;
};

struct pace pace_of(struct spender *spender, uint64_t cost);

static inline uint64_t pace_at(const struct pace *pace, uint64_t time) {
    return time >= pace->changed_at ? pace->one_in : pace->earlier_one_in;
}

// Returns whether that is a change.
bool pace_set(struct pace *pace, uint64_t one_in, uint64_t now);
// Call it when the source may change its pace, with `events` and `time_on` up to date. `duty` is
// the part of the time for which other sources let it be on. Returns whether it changed.
bool pace_decide(struct pace *pace, uint64_t now, double duty, uint64_t least_time_on);
