#include "base/ranks.h"

#include "base/simd.h"

VECTORIZED static uint64_t find_bit_by_bit(const uint64_t *values, size_t count, size_t rank) {
    uint64_t any = 0, found = 0;
    for (size_t i = 0; i < count; i++)
        any |= values[i];
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        size_t reaching = 0;
        for (size_t i = 0; bit <= any && i < count; i++)
            reaching += values[i] >= (found | bit);
        found |= reaching >= rank ? bit : 0;
    }
    return found;
}

uint64_t value_at_rank(const uint64_t *values, size_t count, size_t rank) {
    return find_bit_by_bit(values, count, rank);
}
