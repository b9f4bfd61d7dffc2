// Looks up hashed keys in a table far larger than the caches, on small pages. Each lookup misses
// the cache and the TLB. The fix asks for huge pages, and prefetches some lookups ahead.
#include "sample.h"

#include <sys/mman.h>

enum {
    SLOTS = 1 << 24,
    HUGE_PAGE = 2 << 20,
    BATCH = 100000,
    AHEAD = 16
};

static uint64_t slot_of(uint64_t key) {
    key *= 0x9e3779b97f4a7c15u;
    return (key ^ key >> 29) % SLOTS;
}

__attribute__((noinline)) static uint64_t look_up(const uint64_t *table, uint64_t first) {
    uint64_t sum = 0;
    for (uint64_t key = first; key < first + BATCH; key++) {
        if (fixed)
            __builtin_prefetch(&table[slot_of(key + AHEAD)]);
        sum += compute(table[slot_of(key)], 8);
    }
    return sum;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    size_t size = SLOTS * sizeof(uint64_t);
    uint64_t *table = aligned_alloc(HUGE_PAGE, size);
    madvise(table, size, fixed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memset(table, 1, size);
    uint64_t keys = 0;
    double start = now();
    for (; !keys || now() < start + seconds; keys += BATCH)
        OPAQUE(look_up(table, keys));
    printf("%.0f million lookups a second\n", (double)keys / (now() - start) / 1e6);
    free(table);
    return 0;
}
