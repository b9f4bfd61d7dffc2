#include "base/row_lists.h"

#include "base/array.h"
#include "base/simd.h"

enum {
    WORD_BITS = 64,
    WORDS_AT_ONCE = 16
};

#ifdef __x86_64__
FOR_AVX512 static size_t list_words_avx512(const uint64_t *bitmap, size_t words, size_t first,
                                           uint16_t *rows) {
    enum {
        FEW_BITS = 4 // which are quicker listed one by one, needed or not
    };
    __m512i steps = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    size_t kept = 0;
    for (size_t word = 0; word < words; word++, first += WORD_BITS) {
        uint64_t bits = bitmap[word];
        size_t end = kept + __builtin_popcountll(bits);
        if (end <= kept + FEW_BITS) {
#pragma GCC unroll 4
            for (size_t i = 0; i < FEW_BITS; i++, bits &= bits - 1)
                rows[kept + i] = first + _tzcnt_u64(bits);
            kept = end;
            continue;
        }
        __m512i numbers = _mm512_add_epi32(_mm512_set1_epi32((int)first), steps);
#pragma GCC unroll 4
        for (unsigned part = 0; part < WORD_BITS; part += 16) {
            __mmask16 chosen = bits >> part;
            __m512i listed = _mm512_mask_compress_epi32(numbers, chosen, numbers);
            _mm256_storeu_si256((__m256i *)(rows + kept), _mm512_cvtepi32_epi16(listed));
            kept += __builtin_popcount(chosen);
            numbers = _mm512_add_epi32(numbers, _mm512_set1_epi32(16));
        }
    }
    return kept;
}

FOR_AVX512 static size_t mark_words_avx512(const uint64_t *values, size_t words, uint64_t *bitmap) {
#pragma GCC unroll 8
    for (size_t byte = 0; byte < 8 * words; byte++) {
        __m512i eight = _mm512_loadu_si512(values + 8 * byte);
        ((uint8_t *)bitmap)[byte] = _mm512_test_epi64_mask(eight, eight);
    }
    return words;
}

// Eight rows that lie within sixteen are a shuffle of two vectors.
FOR_AVX512 static size_t pick_avx512(const uint16_t *rows, size_t count, const uint64_t *values,
                                     size_t first, uint64_t *picked) {
    bool is_dense = count && (size_t)(rows[count - 1] - rows[0]) < count + count / 2;
    size_t done = 0;
    for (; done + 16 <= count; done += 8) {
        const uint64_t *start = values + (rows[done] - first);
        __m512i places = _mm512_cvtepu16_epi64(_mm_sub_epi16(
            _mm_loadu_si128((const __m128i *)(rows + done)), _mm_set1_epi16((short)rows[done])));
        __m512i eight = is_dense && rows[done + 7] - rows[done] < 16
                            ? _mm512_permutex2var_epi64(_mm512_loadu_si512(start), places,
                                                        _mm512_loadu_si512(start + 8))
                            : GATHER_64(start, places);
        _mm512_storeu_si512(picked + done, eight);
    }
    return done;
}
#endif

size_t rows_of_bits(const uint64_t *bitmap, size_t count, size_t first, uint16_t *rows) {
    size_t kept = IF_AVX512(list_words_avx512(bitmap, count / WORD_BITS, first, rows));
    size_t done = simd_level() == SIMD_AVX512 ? count - count % WORD_BITS : 0;
    for (; done < count; done += WORD_BITS) {
        uint64_t in_count = UINT64_MAX >> (WORD_BITS - min_u64(count - done, WORD_BITS));
        for (uint64_t left = bitmap[done / WORD_BITS] & in_count; left; left &= left - 1)
            rows[kept++] = first + done + __builtin_ctzll(left);
    }
    return kept;
}

VECTORIZED static uint64_t mark_word(const uint64_t *values, size_t count) {
    uint64_t bits = 0;
    for (uint64_t i = 0; i < count; i++)
        bits |= (uint64_t)(values[i] != 0) << i;
    return bits;
}

size_t rows_of_values(const uint64_t *values, size_t count, size_t first, uint16_t *rows) {
    size_t kept = 0;
    for (size_t step; count; count -= step, values += step, first += step) {
        uint64_t bitmap[WORDS_AT_ONCE];
        step = min_u64(count, 8 * sizeof bitmap);
        size_t word = IF_AVX512(mark_words_avx512(values, step / WORD_BITS, bitmap));
        for (size_t at = word * WORD_BITS; at < step; at += WORD_BITS)
            bitmap[at / WORD_BITS] = mark_word(values + at, min_u64(step - at, WORD_BITS));
        kept += rows_of_bits(bitmap, step, first, rows + kept);
    }
    return kept;
}

void rows_pick(const uint16_t *rows, size_t count, const uint64_t *values, size_t first,
               uint64_t *picked) {
    size_t done = IF_AVX512(pick_avx512(rows, count, values, first, picked));
#pragma GCC unroll 4
    for (; done < count; done++)
        picked[done] = values[rows[done] - first];
}
