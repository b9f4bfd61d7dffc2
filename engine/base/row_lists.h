// Rising lists of row numbers: making them, and picking the values that they name.
#pragma once

#include <stddef.h>
#include <stdint.h>

// These two list `first` + the index of each of `count` items that is not 0, and return how many
// they listed. `rows` has room for `count`.
size_t rows_of_bits(const uint64_t *bitmap, size_t count, size_t first, uint16_t *rows);
size_t rows_of_values(const uint64_t *values, size_t count, size_t first, uint16_t *rows);

// Copies the value of each row, where `values` starts at the row `first`. `picked` may be `values`.
void rows_pick(const uint16_t *rows, size_t count, const uint64_t *values, size_t first,
               uint64_t *picked);
