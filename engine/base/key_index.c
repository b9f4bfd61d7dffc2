#include "base/key_index.h"

#include "base/map.h"
#include "base/simd.h"

enum {
    LEAST_BITS = 11,
    SLOTS_A_KEY = 4,
    NEAR_PROBES = 8,
    KEYS_AT_ONCE = 1024,
};

// It spreads a dense run of keys, such as a heap's pages, with few collisions.
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

void key_index_deinit(struct key_index *index) {
    free(index->keys);
    free(index->slots);
    *index = (struct key_index){0};
}

ALWAYS_INLINE size_t home_of(const struct key_index *index, uint64_t key) {
    return key * GOLDEN_RATIO >> (64 - index->bits);
}

// The slot with the key's number, or the free one where it belongs.
ALWAYS_INLINE uint32_t *slot_of(const struct key_index *index, uint64_t key) {
    size_t at = home_of(index, key);
    for (uint64_t probe = 1; index->slots[at] && index->keys[index->slots[at]] != key; probe++) {
        // Some strides of keys crowd into a corner of the table. A leap gets out of it.
        at = probe % NEAR_PROBES ? at + 1 : hash_number(hash_number(key) + probe);
        at &= ((size_t)1 << index->bits) - 1;
    }
    return &index->slots[at];
}

static void grow(struct key_index *index) {
    index->bits = max_u64(index->bits + 1, LEAST_BITS);
    size_t slots = (size_t)1 << index->bits;
    free(TAKE(index->slots));
    index->slots = allocate(slots, sizeof *index->slots);
    index->keys = reallocate(index->keys, slots / SLOTS_A_KEY + 1, sizeof *index->keys);
    index->keys[0] = 0;
    for (uint32_t number = 1; number <= index->count; number++)
        *slot_of(index, index->keys[number]) = number;
}

uint32_t key_index_add(struct key_index *index, uint64_t key) {
    if (SLOTS_A_KEY * (index->count + 1) > (size_t)1 << index->bits)
        grow(index);
    uint32_t *slot = slot_of(index, key);
    if (!*slot) {
        *slot = ++index->count;
        index->keys[*slot] = key;
    }
    return *slot;
}

uint32_t key_index_find(const struct key_index *index, uint64_t key) {
    return index->count ? *slot_of(index, key) : 0;
}

// The first probe settles most keys without a branch. It lists those whose home another key has.
struct first_probe {
    uint32_t displaced[KEYS_AT_ONCE];
    size_t displaced_count;
    bool lacks_any;
};

#ifdef __x86_64__
FOR_AVX512 static size_t probe_avx512(struct key_index index, const uint64_t *keys, unsigned shift,
                                      size_t count, uint64_t *numbers, struct first_probe *probe) {
    __m256i rows = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    __m512i shifts = _mm512_set1_epi64(shift), unused_bits = _mm512_set1_epi64(64 - index.bits);
    size_t done = 0, displaced = 0;
    // Two short loops keep more loads in flight than one with a gather behind a gather.
    for (; done + 8 <= count; done += 8) {
        __m512i wanted = _mm512_srlv_epi64(_mm512_loadu_si512(keys + done), shifts);
        __m512i hashes = _mm512_mullo_epi64(wanted, _mm512_set1_epi64((int64_t)GOLDEN_RATIO));
        _mm512_storeu_si512(numbers + done,
                            GATHER_32(index.slots, _mm512_srlv_epi64(hashes, unused_bits)));
    }
    __m512i least = _mm512_set1_epi64(1);
    for (size_t row = 0; row < done; row += 8) {
        __m512i wanted = _mm512_srlv_epi64(_mm512_loadu_si512(keys + row), shifts);
        __m512i found = _mm512_loadu_si512(numbers + row);
        __mmask8 is_other = _mm512_mask_cmpneq_epi64_mask(_mm512_test_epi64_mask(found, found),
                                                          GATHER_64(index.keys, found), wanted);
        _mm256_storeu_si256((__m256i *)(probe->displaced + displaced),
                            _mm256_mask_compress_epi32(rows, is_other, rows));
        displaced += __builtin_popcount(is_other);
        least = _mm512_min_epu64(least, found);
        rows = _mm256_add_epi32(rows, _mm256_set1_epi32(8));
    }
    probe->displaced_count = displaced;
    probe->lacks_any = _mm512_testn_epi64_mask(least, least);
    return done;
}
#endif

static bool find_some(struct key_index index, const uint64_t *keys, unsigned shift, size_t count,
                      uint64_t *numbers) {
    struct first_probe probe;
    probe.displaced_count = probe.lacks_any = 0;
    size_t row = IF_AVX512(probe_avx512(index, keys, shift, count, numbers, &probe));
    size_t displaced = probe.displaced_count;
    bool lacks_any = probe.lacks_any;
    for (; row < count; row++) {
        uint64_t key = keys[row] >> shift, number = index.slots[home_of(&index, key)];
        numbers[row] = number;
        probe.displaced[displaced] = row;
        displaced += (number != 0) & (index.keys[number] != key);
        lacks_any |= !number;
    }
    EACH(at, probe.displaced, displaced)
        lacks_any |= !(numbers[*at] = *slot_of(&index, keys[*at] >> shift));
    return !lacks_any;
}

bool key_index_find_all(const struct key_index *index, const uint64_t *keys, unsigned shift,
                        size_t count, uint64_t *numbers) {
    if (!index->count) {
        memset(numbers, 0, count * sizeof *numbers);
        return !count;
    }
    bool has_all = true;
    for (size_t done = 0; done < count; done += KEYS_AT_ONCE)
        has_all &= find_some(*index, keys + done, shift, min_u64(count - done, KEYS_AT_ONCE),
                             numbers + done);
    return has_all;
}
