// Puts the first groups in a plan's order, without sorting the rest.
#pragma once

#include "labels/labels.h"
#include "query/run/gathering.h"

struct ranked {
    uint64_t rank;       // the lower comes first; ties go by key
    uint64_t first_word; // of the tuple, which most ties then need not fetch
    const uint64_t *tuple;
};

typedef ARRAY(struct ranked) ranking;

// Gives the first `skipped + count` groups, of which the last `count` are in order. There must be
// that many, and for an order by name a labeler for each key.
MUST_CHECK struct error *rank_groups(const struct gathering *gathering,
                                     struct labeler *const *labelers, size_t skipped, size_t count,
                                     ranking *out);
