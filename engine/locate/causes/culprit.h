// Who kept a thread waiting at one moment, and what that thread, or the one it waited for in its
// turn, was doing.
#pragma once

#include "locate/causes/history.h"

struct hold {
    uint32_t thread;
    uint32_t release_stack; // where it let go; 0 for an owner
    enum holder_seen seen;
    uint64_t from, to; // it is taken to have held on all this time
    uint64_t weight;   // how many wake-ups the one that showed it stands for
    uint64_t freed_at; // the last release before it, or 0
};

// False where nobody is known, and once the waiter has been woken.
bool find_hold(const struct history *history, const struct thread_history *waiter,
               const struct span *wait, uint64_t time, struct hold *hold);

struct culprit {
    uint32_t thread, stack;
    uint32_t state; // an enum blame_state, or BLAME_STATE_COUNT
};

// Follows a chain of waits down from `hold`. A hold is often too short to have a stack of its own.
// It then gets the last one that a like hold had, and `stand_ins` keeps those.
struct culprit find_culprit(const struct history *history, struct map *stand_ins, uint32_t waiter,
                            const struct span *wait, struct hold hold, uint64_t time);
