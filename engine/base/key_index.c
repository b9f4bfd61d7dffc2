#include "base/key_index.h"

#include "base/map.h"
#include "base/row_lists.h"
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

// A slot has a number in its low bits, then two flags, then a tag. The hash is one to one, and a
// key's home is its top bits, so the rest of it as the tag tells the key in a single load.

ALWAYS_INLINE uint64_t number_mask(const struct key_index *index) {
    return (UINT64_C(1) << (index->bits - 2)) - 1;
}

// Another key whose home this is lies elsewhere.
ALWAYS_INLINE uint64_t crowded_flag(const struct key_index *index) {
    return UINT64_C(1) << (index->bits - 2);
}

// This key's home is elsewhere. It keeps the slot from matching any tag.
ALWAYS_INLINE uint64_t guest_flag(const struct key_index *index) {
    return UINT64_C(1) << (index->bits - 1);
}

ALWAYS_INLINE size_t home_of(const struct key_index *index, uint64_t key) {
    return key * GOLDEN_RATIO >> (64 - index->bits);
}

ALWAYS_INLINE uint64_t tag_of(const struct key_index *index, uint64_t key) {
    return key * GOLDEN_RATIO << index->bits;
}

// The slot with the key's number, or the free one where it belongs.
ALWAYS_INLINE size_t slot_of(const struct key_index *index, uint64_t key) {
    size_t at = home_of(index, key);
    for (uint64_t probe = 1;
         index->slots[at] && index->keys[index->slots[at] & number_mask(index)] != key; probe++) {
        // Some strides of keys crowd into a corner of the table. A leap gets out of it.
        at = probe % NEAR_PROBES ? at + 1 : hash_number(hash_number(key) + probe);
        at &= ((size_t)1 << index->bits) - 1;
    }
    return at;
}

static void occupy(struct key_index *index, size_t at, uint64_t number) {
    uint64_t key = index->keys[number];
    size_t home = home_of(index, key);
    index->slots[at] = number | (at == home ? tag_of(index, key) : guest_flag(index));
    if (at != home)
        index->slots[home] |= crowded_flag(index);
}

static void grow(struct key_index *index) {
    index->bits = max_u64(index->bits + 1, LEAST_BITS);
    size_t slots = (size_t)1 << index->bits;
    free(TAKE(index->slots));
    index->slots = allocate(slots, sizeof *index->slots);
    index->keys = reallocate(index->keys, slots / SLOTS_A_KEY + 1, sizeof *index->keys);
    for (size_t number = 1; number <= index->count; number++)
        occupy(index, slot_of(index, index->keys[number]), number);
}

size_t key_index_add(struct key_index *index, uint64_t key) {
    if (SLOTS_A_KEY * (index->count + 1) >= (size_t)1 << index->bits)
        grow(index);
    size_t at = slot_of(index, key);
    if (!index->slots[at]) {
        index->keys[++index->count] = key;
        occupy(index, at, index->count);
    }
    return index->slots[at] & number_mask(index);
}

size_t key_index_find(const struct key_index *index, uint64_t key) {
    return index->count ? index->slots[slot_of(index, key)] & number_mask(index) : 0;
}

#ifdef __x86_64__
FOR_AVX512 static size_t probe_avx512(struct key_index index, const uint64_t *keys, unsigned shift,
                                      size_t count, uint64_t *numbers, uint64_t *unsettled,
                                      bool *lacks_any) {
    __m512i shifts = _mm512_set1_epi64(shift), bits = _mm512_set1_epi64(index.bits);
    __m512i other_bits = _mm512_set1_epi64(64 - index.bits);
    __m512i mask = _mm512_set1_epi64((int64_t)number_mask(&index));
    __m512i crowded = _mm512_set1_epi64((int64_t)crowded_flag(&index));
    __m512i guest = _mm512_set1_epi64((int64_t)guest_flag(&index)), least = mask;
    size_t done = 0;
    for (; done + 8 <= count; done += 8) {
        __m512i hashes = _mm512_srlv_epi64(_mm512_loadu_si512(keys + done), shifts);
        hashes = _mm512_mullo_epi64(hashes, _mm512_set1_epi64((int64_t)GOLDEN_RATIO));
        __m512i slots = GATHER_64(index.slots, _mm512_srlv_epi64(hashes, other_bits));
        __mmask8 differs = _mm512_cmpge_epu64_mask(slots ^ _mm512_sllv_epi64(hashes, bits), guest);
        __mmask8 may_be_elsewhere = _mm512_mask_test_epi64_mask(differs, slots, crowded);
        __m512i found = _mm512_maskz_and_epi64(_knot_mask8(differs), slots, mask);
        _mm512_storeu_si512(numbers + done, found);
        ((uint8_t *)unsettled)[done / 8] = may_be_elsewhere;
        least = _mm512_mask_min_epu64(least, _knot_mask8(may_be_elsewhere), least, found);
    }
    *lacks_any = _mm512_testn_epi64_mask(least, least);
    return done;
}
#endif

// The first probe has no branch, and settles every key but some whose home is crowded.
static bool find_some(struct key_index index, const uint64_t *keys, unsigned shift, size_t count,
                      uint64_t *numbers) {
    uint64_t unsettled[KEYS_AT_ONCE / 64] = {0};
    bool lacks_any = false;
    size_t row = IF_AVX512(probe_avx512(index, keys, shift, count, numbers, unsettled, &lacks_any));
    for (; row < count; row++) {
        uint64_t key = keys[row] >> shift, slot = index.slots[home_of(&index, key)];
        uint64_t differs = (slot ^ tag_of(&index, key)) >= guest_flag(&index);
        uint64_t may_be_elsewhere = differs & ((slot & crowded_flag(&index)) != 0);
        numbers[row] = slot & number_mask(&index) & (differs - 1);
        unsettled[row / 64] |= may_be_elsewhere << row % 64;
        lacks_any |= !(numbers[row] | may_be_elsewhere);
    }
    uint16_t rows[KEYS_AT_ONCE];
    size_t left = rows_of_bits(unsettled, count, 0, rows);
    for (size_t i = 0; i < left; i++)
        lacks_any |= !(numbers[rows[i]] = key_index_find(&index, keys[rows[i]] >> shift));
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
