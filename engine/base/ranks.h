// Finds a value by its rank, without sorting.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The greatest value that at least `rank` of the values reach, or 0.
uint64_t value_at_rank(const uint64_t *values, size_t count, size_t rank);
