// The recording machine's caches, as the findings on slow access need them.
#pragma once

#include "diagnose/survey.h"

struct caches {
    struct cache_row first, second, last; // the second is the largest that a core has to itself
    bool are_known;                       // else these are a common machine's
};

struct caches caches_of(const struct survey *survey);
// ` (the L2 cache holds 1 MiB, and the L3 32 MiB)`, or nothing.
void add_cache_sizes(struct text *text, const struct caches *caches);
// How many of a cache's sets a walk of this stride can use. Above the page size the bits that
// choose a set are the physical address's, which vary.
uint64_t sets_reached(const struct cache_row *cache, uint64_t stride, uint64_t page_size);
