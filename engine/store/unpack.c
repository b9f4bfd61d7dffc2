#ifndef __clang__
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic")
#endif

#include "store/unpack.h"

#include "base/array.h"
#include "base/row_lists.h"
#include "base/simd.h"
#include "store/planes.h"

enum {
    WORD_BITS = 64,
    RUN_ROWS = 768, // decoded at once, to be picked from or tested
};

#define LOAD(type, address)                                                                        \
    ({                                                                                             \
        type loaded;                                                                               \
        memcpy(&loaded, address, sizeof loaded);                                                   \
        (uint64_t) loaded;                                                                         \
    })

ALWAYS_INLINE uint64_t load_offset(const uint8_t *bytes, size_t rows, size_t width, size_t row) {
    if (width == 8)
        return LOAD(uint64_t, bytes + 8 * row);
    uint64_t offset = width & 4 ? LOAD(uint32_t, bytes + 4 * row) : 0;
    if (width & 2)
        offset |= LOAD(uint16_t, bytes + (width & 4) * rows + 2 * row) << 8 * (width & 4);
    if (width & 1)
        offset |= (uint64_t)bytes[(width & 6) * rows + row] << 8 * (width & 6);
    return offset;
}

// The rows are `chosen`, or run from `first`.
ALWAYS_INLINE void decode_rows(struct packed_column column, struct value_bits bits, size_t first,
                               const uint16_t *chosen, size_t count, uint64_t *restrict values) {
    const struct column_layout *layout = column.layout;
    uint64_t base = layout->summary.min, largest = largest_offset(layout), shift = layout->shift;
    WITH_CONSTANT_WIDTH(
        column_width(layout), for (size_t i = 0; i < count; i++) {
            uint64_t offset =
                load_offset(column.bytes, column.rows, WIDTH, chosen ? chosen[i] : first + i);
            values[i] =
                ((base + (min_u64(offset, largest) << shift)) & bits.mask) >> (uint64_t)bits.shift;
        })
}

FOR_WIDE static void decode_wide(struct packed_column column, struct value_bits bits, size_t first,
                                 size_t count, uint64_t *restrict values) {
    decode_rows(column, bits, first, NULL, count, values);
}

#ifdef __x86_64__
FOR_AVX512 ALWAYS_INLINE __m512i load_8_offsets(const uint8_t *bytes, size_t rows, size_t width,
                                                size_t row) {
    if (width == 8)
        return _mm512_loadu_si512(bytes + 8 * row);
    __m512i offsets = _mm512_setzero_si512();
    if (width & 1)
        offsets =
            _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)(bytes + (width & 6) * rows + row)));
    if (width & 2)
        offsets = (width & 1 ? offsets << 16 : offsets) |
                  _mm512_cvtepu16_epi64(
                      _mm_loadu_si128((const void *)(bytes + (width & 4) * rows + 2 * row)));
    if (width & 4)
        offsets = (width & 3 ? offsets << 32 : offsets) |
                  _mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)(bytes + 4 * row)));
    return offsets;
}

// The low 32 bits of sixteen offsets, which take no more than the first four bytes of each.
FOR_AVX512 ALWAYS_INLINE __m512i load_16_offsets(const uint8_t *bytes, size_t rows, size_t width,
                                                 size_t row) {
    if (width & 4)
        return _mm512_loadu_si512(bytes + 4 * row);
    __m512i offsets = _mm512_setzero_si512();
    if (width & 1)
        offsets =
            _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(bytes + (width & 2) * rows + row)));
    if (width & 2)
        offsets = _mm512_slli_epi32(offsets, 16) |
                  _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)(bytes + 2 * row)));
    return offsets;
}

// Then sixteen rows fit in a vector, and the higher planes stay unread.
static bool needs_only_low_bits(const struct column_layout *layout, uint64_t mask) {
    return (mask <= UINT32_MAX || layout->summary.max <= UINT32_MAX) && column_width(layout) < 8;
}

// An offset of over four bytes leaves its low bits free, so those need no bound.
FOR_AVX512 static size_t decode_low_bits_avx512(struct packed_column column, struct value_bits bits,
                                                size_t first, size_t count,
                                                uint64_t *restrict values) {
    const struct column_layout *layout = column.layout;
    __m512i base = _mm512_set1_epi32((int)layout->summary.min),
            shift = _mm512_set1_epi32(layout->shift);
    __m512i largest = _mm512_set1_epi32((int)min_u64(largest_offset(layout), UINT32_MAX));
    __m512i mask = _mm512_set1_epi32((int)bits.mask), dropped = _mm512_set1_epi32((int)bits.shift);
    size_t done = 0;
    WITH_CONSTANT_WIDTH(
        column_width(layout), for (; done + 16 <= count; done += 16) {
            __m512i offsets = load_16_offsets(column.bytes, column.rows, WIDTH, first + done);
            offsets = _mm512_sllv_epi32(_mm512_min_epu32(offsets, largest), shift);
            __m512i low = _mm512_srlv_epi32(_mm512_add_epi32(base, offsets) & mask, dropped);
            _mm512_storeu_si512(values + done, _mm512_cvtepu32_epi64(_mm512_castsi512_si256(low)));
            _mm512_storeu_si512(values + done + 8,
                                _mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(low, 1)));
        })
    return done;
}

FOR_AVX512 static size_t decode_avx512(struct packed_column column, struct value_bits bits,
                                       size_t first, size_t count, uint64_t *restrict values) {
    if (needs_only_low_bits(column.layout, bits.mask))
        return decode_low_bits_avx512(column, bits, first, count, values);
    __m512i base = _mm512_set1_epi64((int64_t)column.layout->summary.min);
    __m512i largest = _mm512_set1_epi64((int64_t)largest_offset(column.layout));
    __m512i shift = _mm512_set1_epi64(column.layout->shift);
    __m512i mask = _mm512_set1_epi64((int64_t)bits.mask), dropped = _mm512_set1_epi64(bits.shift);
    size_t done = 0;
    WITH_CONSTANT_WIDTH(
        column_width(column.layout), for (; done + 8 <= count; done += 8) {
            __m512i offsets = load_8_offsets(column.bytes, column.rows, WIDTH, first + done);
            offsets = _mm512_sllv_epi64(_mm512_min_epu64(offsets, largest), shift);
            _mm512_storeu_si512(values + done,
                                _mm512_srlv_epi64(_mm512_add_epi64(base, offsets) & mask, dropped));
        })
    return done;
}

FOR_AVX512 static size_t test_low_bits_avx512(struct packed_column column, struct value_test test,
                                              uint64_t *bitmap) {
    const struct column_layout *layout = column.layout;
    bool is_outside = test.low + test.span < test.low;
    uint64_t low = is_outside ? test.low + test.span + 1 : test.low;
    uint64_t high = is_outside ? test.low - 1 : test.low + test.span;
    if (!needs_only_low_bits(layout, test.mask) || low > min_u64(high, UINT32_MAX))
        return 0;
    __m512i base = _mm512_set1_epi32((int)layout->summary.min),
            shift = _mm512_set1_epi32(layout->shift);
    __m512i mask = _mm512_set1_epi32((int)test.mask), lows = _mm512_set1_epi32((int)low);
    __m512i span = _mm512_set1_epi32((int)(min_u64(high, UINT32_MAX) - low));
    size_t done = 0;
    WITH_CONSTANT_WIDTH(
        column_width(layout), for (; done + WORD_BITS <= column.rows; done += WORD_BITS) {
            uint64_t inside = 0;
            _Pragma("GCC unroll 4") for (size_t part = 0; part < WORD_BITS; part += 16) {
                __m512i offsets = load_16_offsets(column.bytes, column.rows, WIDTH, done + part);
                __m512i values = _mm512_add_epi32(base, _mm512_sllv_epi32(offsets, shift)) & mask;
                inside |= (uint64_t)_mm512_cmple_epu32_mask(_mm512_sub_epi32(values, lows), span)
                          << part;
            }
            bitmap[done / WORD_BITS] &= is_outside ? ~inside : inside;
        })
    return done;
}
#endif

static void decode_run(struct packed_column column, struct value_bits bits, size_t first,
                       size_t count, uint64_t *restrict values) {
    size_t done = IF_AVX512(decode_avx512(column, bits, first, count, values));
    if (simd_level() == SIMD_WIDE)
        decode_wide(column, bits, first, count, values);
    else if (done < count)
        decode_rows(column, bits, first + done, NULL, count - done, values + done);
}

// Where rows lie close, decoding all of them in vectors and then picking is the quicker way.
static void decode_chosen(struct packed_column column, struct value_bits bits,
                          const uint16_t *chosen, size_t count, uint64_t *restrict values) {
    size_t widest_spacing = simd_level() == SIMD_AVX512 ? 6 : 3;
    _Alignas(VECTOR_BYTES) uint64_t run[RUN_ROWS];
    for (size_t step; count; count -= step, chosen += step, values += step) {
        step = min_u64(count, RUN_ROWS / 2);
        while ((size_t)(chosen[step - 1] - chosen[0]) >= RUN_ROWS && step > RUN_ROWS / 8)
            step = step / 16 * 8;
        size_t first = chosen[0], span = chosen[step - 1] - first + 1;
        if (span > min_u64(widest_spacing * step, RUN_ROWS)) {
            decode_rows(column, bits, 0, chosen, step, values);
        } else {
            decode_run(column, bits, first, span, run);
            rows_pick(chosen, step, run, first, values);
        }
    }
}

static const uint8_t *known_bitmap(struct packed_column column) {
    return column.bytes + column_width(column.layout) * column.rows;
}

static uint8_t bit_at(const uint8_t *bitmap, size_t row) {
    return bitmap[row / 8] >> row % 8 & 1;
}

static void expand_bitmap(const uint8_t *bitmap, size_t first, const uint16_t *chosen, size_t count,
                          uint8_t *known) {
    size_t done = 0;
    for (; !chosen && first % 8 == 0 && done + 8 <= count; done += 8) {
        // Copies the byte eight times, keeps bit N in copy N, and carries it to that byte's top.
        uint64_t spread =
            bitmap[(first + done) / 8] * UINT64_C(0x0101010101010101) & 0x8040201008040201u;
        spread = (spread + 0x7f7f7f7f7f7f7f7fu) >> 7 & 0x0101010101010101u;
        memcpy(known + done, &spread, sizeof spread);
    }
    for (; done < count; done++)
        known[done] = bit_at(bitmap, chosen ? chosen[done] : first + done);
}

VECTORIZED static void zero_unknown(uint64_t *restrict values, const uint8_t *known, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] &= -(uint64_t)known[i];
}

void column_decode(struct packed_column column, struct value_bits bits, size_t first,
                   const uint16_t *chosen, size_t count, uint64_t *values, uint8_t *known) {
    if (chosen)
        decode_chosen(column, bits, chosen, count, values);
    else
        decode_run(column, bits, first, count, values);
    if (!has_bitmap(column.layout, column.rows)) {
        if (known)
            memset(known, column.layout->summary.known > 0, count);
        return;
    }
    uint8_t own[1024];
    for (size_t done = 0; done < count; done += sizeof own) {
        size_t step = min_u64(count - done, sizeof own);
        uint8_t *flags = known ? known + done : own;
        expand_bitmap(known_bitmap(column), first + done, chosen ? chosen + done : NULL, step,
                      flags);
        zero_unknown(values + done, flags, step);
    }
}

VECTORIZED static void test_values(const uint64_t *values, size_t count, struct value_test test,
                                   uint64_t *bitmap) {
    for (size_t done = 0; done < count; done += WORD_BITS) {
        uint64_t passed = 0, step = min_u64(count - done, WORD_BITS);
        for (uint64_t i = 0; i < step; i++)
            passed |= (uint64_t)((values[done + i] & test.mask) - test.low <= test.span) << i;
        bitmap[done / WORD_BITS] &= passed;
    }
}

VECTORIZED static void keep_known(uint8_t *restrict bitmap, const uint8_t *known, size_t size) {
    for (size_t i = 0; i < size; i++)
        bitmap[i] &= known[i];
}

void column_test(struct packed_column column, struct value_test test, uint64_t *bitmap) {
    _Alignas(VECTOR_BYTES) uint64_t run[RUN_ROWS];
    size_t done = IF_AVX512(test_low_bits_avx512(column, test, bitmap));
    for (; done < column.rows; done += RUN_ROWS) {
        size_t step = min_u64(column.rows - done, RUN_ROWS);
        decode_run(column, WHOLE_VALUE, done, step, run);
        test_values(run, step, test, bitmap + done / WORD_BITS);
    }
    if (!column.layout->summary.known)
        memset(bitmap, 0, (column.rows + 7) / 8);
    if (has_bitmap(column.layout, column.rows))
        keep_known((uint8_t *)bitmap, known_bitmap(column), (column.rows + 7) / 8);
}
