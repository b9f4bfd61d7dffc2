// How much memory a few samples were drawn from. Addresses come sorted, and there is at least one.
#pragma once

#include "base/array.h"

// The bytes over which most of them are spread, without the gaps between their clusters.
uint64_t extent_of(const number_list *addresses);
// That, or less where lines recur too often for it: hot nodes may lie far apart and still be few.
uint64_t footprint_of(const number_list *addresses, uint64_t line_size);
