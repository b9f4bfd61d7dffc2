// A token bucket: so many of something a second, with a bound on what can be saved up.
#pragma once

#include "base/clock.h"

#include <stdbool.h>

struct allowance {
    double per_second, most, left;
    uint64_t refilled;
};

static inline struct allowance allowance_of(double per_second, double most) {
    return (struct allowance){.per_second = per_second, .most = most, .left = most};
}

static inline void allowance_refill(struct allowance *allowance, uint64_t now) {
    if (now <= allowance->refilled)
        return;
    allowance->left += allowance->per_second * (double)(now - allowance->refilled) / SECOND;
    if (allowance->left > allowance->most)
        allowance->left = allowance->most;
    allowance->refilled = now;
}

static inline bool allowance_take(struct allowance *allowance) {
    if (allowance->left < 1)
        return false;
    allowance->left--;
    return true;
}
