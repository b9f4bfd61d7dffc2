#include "query/groups/paging.h"

#include <math.h>

enum {
    MOST_PAGES = 1 << 16, // so that their index stays in a core's cache
    LARGEST_PAGE_BITS = 12,
    PAGE_BITS_STEP = 2,
    LEAST_SHARED_PAGES = 32, // in the sample, for an estimate
    TOLERATED_WASTE = 2,
};

struct lean_paging paging_for_all(uint64_t largest_key) {
    unsigned bits = min_u64(bit_width(largest_key | 1), LARGEST_PAGE_BITS - 2);
    return (struct lean_paging){bits, (largest_key >> bits) + 1, .is_whole = true};
}

struct lean_paging paging_for_sample(void) {
    return (struct lean_paging){.page_limit = SAMPLE_KEYS};
}

// Chao's estimate: the pages met, and more in line with how many were met only once or twice.
static double estimate_pages(const struct key_index *sample, unsigned bits) {
    CLEANUP(key_index_deinit) struct key_index pages = {0};
    AUTO_FREE uint32_t *meetings = allocate(sample->count + 1, sizeof *meetings);
    for (size_t number = 1; number <= sample->count; number++)
        meetings[key_index_add(&pages, sample->keys[number] >> bits)]++;
    double met = (double)pages.count, once = 0, twice = 0;
    for (size_t number = 1; number <= pages.count; number++) {
        once += meetings[number] == 1;
        twice += meetings[number] == 2;
    }
    if (met - once < LEAST_SHARED_PAGES && once > met / 2)
        return INFINITY;
    return met + once * (once - 1) / (2 * (twice + 1));
}

struct lean_paging paging_from_sample(const struct key_index *sample, size_t most_slots) {
    unsigned best = 0;
    double fewest_slots = INFINITY;
    for (unsigned bits = PAGE_BITS_STEP; most_slots && bits <= LARGEST_PAGE_BITS;
         bits += PAGE_BITS_STEP) {
        double pages = estimate_pages(sample, bits), slots = ldexp(pages, (int)bits);
        fewest_slots = fmin(fewest_slots, slots);
        if (pages <= MOST_PAGES &&
            slots <= fmin((double)most_slots, TOLERATED_WASTE * fewest_slots))
            best = bits;
    }
    return (struct lean_paging){best, best ? min_u64(most_slots >> best, MOST_PAGES) : MOST_PAGES};
}
