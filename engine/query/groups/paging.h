// Chooses the size of a lean table's pages.
#pragma once

#include "query/groups/lean_table.h"

enum {
    SAMPLE_KEYS = 1 << 13
};

// A slot for every key up to the largest.
struct lean_paging paging_for_all(uint64_t largest_key);
// A slot for each of the first keys met, which then serve as a sample.
struct lean_paging paging_for_sample(void);
// The largest pages that the keys are likely to fill well, in at most `most_slots`.
struct lean_paging paging_from_sample(const struct key_index *sample, size_t most_slots);
