// The bytes of a chunk: a summary of its columns, and each column as narrow offsets from its least
// value. docs/format.md has the layout.
#pragma once

#include "base/text.h"
#include "store/experiment.h"

struct column_layout {
    struct column_summary summary;
    uint8_t shift; // low bits that are zero in every offset
    uint64_t checksum;
};

struct chunk_layout {
    uint32_t rows;
    struct column_layout columns[COLUMN_COUNT];
};

// 0 for a column that its summary tells in full.
size_t column_size(const struct column_layout *layout, size_t rows);

// Encodes `values` where `known_masks` has the column's bit. `bytes` has room for
// COLUMN_SIZE_LIMIT.
#define COLUMN_SIZE_LIMIT (CHUNK_ROWS_LIMIT * 8 + CHUNK_ROWS_LIMIT / 8)
void column_encode(enum column column, const uint64_t *values, const uint64_t *known_masks,
                   size_t rows, struct column_layout *layout, uint8_t *bytes);

// Decodes `count` rows: those that `chosen` lists in rising order, or from `first` on when it is
// NULL. No value leaves the summary's range, whatever the bytes are.
void column_decode(const struct column_layout *layout, size_t rows, const uint8_t *bytes,
                   size_t first, const uint16_t *chosen, size_t count, uint64_t *values,
                   uint8_t *known);

void chunk_layout_encode(const struct chunk_layout *layout, struct text *bytes);
MUST_CHECK struct error *chunk_layout_decode(const void *bytes, size_t size,
                                             struct chunk_layout *layout);
