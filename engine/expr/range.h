// What values an expression can take.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Bounds that are safe, though not always tight.
struct range {
    uint64_t min, max; // of the known values; 0 and 0 without any
    bool may_be_known, may_be_unknown;
};

#define RANGE_UNKNOWN ((struct range){.may_be_unknown = true})

static inline struct range range_exactly(uint64_t value) {
    return (struct range){value, value, .may_be_known = true};
}

// The same for every event: one value, or unknown.
static inline bool range_is_fixed(struct range range) {
    return !range.may_be_known || (range.min == range.max && !range.may_be_unknown);
}
