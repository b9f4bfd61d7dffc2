// A chunk's summary of its columns, and the bytes that hold it. docs/format.md has the layout.
#pragma once

#include "base/text.h"
#include "store/event.h"

enum {
    CHUNK_ROWS_LIMIT = 65536,
    SET_VALUES = 64, // a value_set holds those below it
};

struct column_summary {
    uint32_t known; // rows that have a value
    uint64_t min, max;
    value_set absent; // some of the values from `min` to `max` that no row has
};

// Whether a row of an enumerated column may have one of the values.
bool summary_may_hold(struct column_summary summary, value_set values);
// Whether a row of a column of bits may have one of them set.
bool summary_may_have_bits(struct column_summary summary, uint64_t bits);
void summary_merge(struct column_summary *whole, struct column_summary part);

struct chunk_summary {
    uint64_t experiment; // EXPID
    uint32_t rows;
    struct column_summary columns[COLUMN_COUNT];
};

struct column_layout {
    struct column_summary summary;
    uint8_t shift; // low bits that are zero in every offset
    uint64_t checksum;
};

struct chunk_layout {
    uint32_t rows;
    struct column_layout columns[COLUMN_COUNT];
    bool has_later_columns; // which were skipped
};

void chunk_layout_encode(const struct chunk_layout *layout, struct text *bytes);
MUST_CHECK struct error *chunk_layout_decode(const void *bytes, size_t size, unsigned version,
                                             struct chunk_layout *layout);
