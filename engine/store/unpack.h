// Reads a column's stored bytes: as values, or only as far as it takes to test them.
#pragma once

#include "store/chunk.h"

struct value_bits { // `(value & mask) >> shift`
    uint64_t mask;
    unsigned shift;
};

#define WHOLE_VALUE ((struct value_bits){UINT64_MAX})

struct packed_column {
    const struct column_layout *layout;
    size_t rows;
    const uint8_t *bytes;
};

// Decodes some bits of `count` rows: those that `chosen` lists in rising order, or from `first` on
// when it is NULL. No value leaves the summary's range, whatever the bytes are.
void column_decode(struct packed_column column, struct value_bits bits, size_t first,
                   const uint16_t *chosen, size_t count, uint64_t *values, uint8_t *known);

// A value passes when it is known, and `value & mask` lies from `low` to `low + span`. The sum may
// wrap, which is how a test says "outside".
struct value_test {
    uint64_t mask, low, span;
};

// Clears the bit of each row that fails.
void column_test(struct packed_column column, struct value_test test, uint64_t *bitmap);
