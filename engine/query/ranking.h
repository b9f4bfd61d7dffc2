// Puts the first groups in a plan's order, without sorting the rest.
#pragma once

#include "query/gather.h"
#include "query/labels.h"

struct ranked {
    uint64_t rank; // the lower comes first; ties go by key
    const uint64_t *record;
};

typedef ARRAY(struct ranked) ranking;

// Gives the first `wanted` groups, or all when there are fewer. There is a labeler for each key.
MUST_CHECK struct error *rank_groups(const struct gathering *gathering,
                                     struct labeler *const *labelers, size_t wanted, ranking *out);
