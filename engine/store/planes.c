#include "store/planes.h"

#include "base/array.h"
#include "base/map.h"
#include "base/simd.h"

size_t column_size(const struct column_layout *layout, size_t rows) {
    return column_width(layout) * rows + (has_bitmap(layout, rows) ? (rows + 7) / 8 : 0);
}

ALWAYS_INLINE void store_offset(uint8_t *bytes, size_t rows, size_t width, size_t row,
                                uint64_t offset) {
    size_t done = 0;
#pragma GCC unroll 4
    for (size_t piece = 8; piece; piece /= 2) {
        if (width & piece) {
            uint64_t rest = offset >> 8 * done;
            memcpy(bytes + done * rows + piece * row, &rest, piece);
            done += piece;
        }
    }
}

ALWAYS_INLINE uint64_t mask_if_known(const uint64_t *known_masks, size_t row, enum column column) {
    return -(known_masks[row] >> column & 1);
}

VECTORIZED static struct column_layout survey(enum column column, const uint64_t *values,
                                              const uint64_t *known_masks, size_t rows) {
    uint64_t known = 0, min = UINT64_MAX, max = 0, any_set = 0, all_set = UINT64_MAX;
    for (size_t row = 0; row < rows; row++) {
        uint64_t mask = mask_if_known(known_masks, row, column);
        known -= mask;
        min = min_u64(min, values[row] | ~mask);
        max = max_u64(max, values[row] & mask);
        any_set |= values[row] & mask;
        all_set &= values[row] | ~mask;
    }
    if (!known)
        return (struct column_layout){0};
    return (struct column_layout){
        .summary = {(uint32_t)known, min, max},
        .shift = any_set != all_set ? (uint8_t)__builtin_ctzll(any_set ^ all_set) : 0,
    };
}

VECTORIZED static value_set values_present(enum column column, const uint64_t *values,
                                           const uint64_t *known_masks, size_t rows) {
    value_set present = 0;
    for (size_t row = 0; row < rows; row++)
        present |= (known_masks[row] >> column & 1) << values[row] % SET_VALUES;
    return present;
}

VECTORIZED static void encode_offsets(enum column column, const uint64_t *values,
                                      const uint64_t *known_masks, size_t rows,
                                      struct column_layout layout, uint8_t *restrict bytes) {
    WITH_CONSTANT_WIDTH(
        column_width(&layout), for (size_t row = 0; row < rows; row++) {
            uint64_t offset = (values[row] - layout.summary.min) >> (uint64_t)layout.shift;
            store_offset(bytes, rows, WIDTH, row, offset & mask_if_known(known_masks, row, column));
        })
}

void column_encode(enum column column, const uint64_t *values, const uint64_t *known_masks,
                   size_t rows, struct column_layout *layout, uint8_t *bytes) {
    *layout = survey(column, values, known_masks, rows);
    if (!layout->summary.known)
        return;
    if (layout->summary.min < layout->summary.max && layout->summary.max < SET_VALUES)
        layout->summary.absent = ~values_present(column, values, known_masks, rows);
    encode_offsets(column, values, known_masks, rows, *layout, bytes);
    if (has_bitmap(layout, rows)) {
        uint8_t *bitmap = memset(bytes + column_width(layout) * rows, 0, (rows + 7) / 8);
        for (size_t row = 0; row < rows; row++)
            bitmap[row / 8] |= (known_masks[row] >> column & 1) << row % 8;
    }
    layout->checksum = hash_bytes(bytes, column_size(layout, rows));
}
