// A column's bytes: each value as a narrow offset from the least.
//
// An offset of 3, 5, 6 or 7 bytes is cut into pieces of 4, 2 and 1, lowest first, and each piece
// has an array of its own: a plane. Processors widen such arrays many values at a time.
#pragma once

#include "base/array.h"
#include "store/chunk.h"

static inline uint64_t largest_offset(const struct column_layout *layout) {
    return (layout->summary.max - layout->summary.min) >> layout->shift;
}

static inline size_t column_width(const struct column_layout *layout) {
    return (bit_width(largest_offset(layout)) + 7) / 8;
}

static inline bool has_bitmap(const struct column_layout *layout, size_t rows) {
    return layout->summary.known && layout->summary.known < rows;
}

// 0 for a column that its summary tells in full.
size_t column_size(const struct column_layout *layout, size_t rows);

// Encodes `values` where `known_masks` has the column's bit. `bytes` has room for
// COLUMN_SIZE_LIMIT.
#define COLUMN_SIZE_LIMIT (CHUNK_ROWS_LIMIT * 8 + CHUNK_ROWS_LIMIT / 8)
void column_encode(enum column column, const uint64_t *values, const uint64_t *known_masks,
                   size_t rows, struct column_layout *layout, uint8_t *bytes);

// Runs a statement with WIDTH as a constant, so that each width gets a loop of its own.
// clang-format off
#define WITH_CONSTANT_WIDTH(width, statement)                                                      \
    switch (width) {                                                                               \
    case 0: { enum { WIDTH = 0 }; statement; } break;                                              \
    case 1: { enum { WIDTH = 1 }; statement; } break;                                              \
    case 2: { enum { WIDTH = 2 }; statement; } break;                                              \
    case 3: { enum { WIDTH = 3 }; statement; } break;                                              \
    case 4: { enum { WIDTH = 4 }; statement; } break;                                              \
    case 5: { enum { WIDTH = 5 }; statement; } break;                                              \
    case 6: { enum { WIDTH = 6 }; statement; } break;                                              \
    case 7: { enum { WIDTH = 7 }; statement; } break;                                              \
    default: { enum { WIDTH = 8 }; statement; } break;                                             \
    }
// clang-format on
