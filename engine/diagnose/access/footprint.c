#include "diagnose/access/footprint.h"

#include <math.h>

enum {
    WIDE_GAP = 32,   // times the median: one in 2^32 by chance
    LEAST_PAIRS = 4, // of samples on one line, to estimate from
};

#define MANY_PAIRS 0.03 // of the lines; the upper levels of a large tree give fewer

uint64_t extent_of(const number_list *addresses) {
    AUTO_ARRAY number_list gaps = {0};
    for (size_t i = 1; i < addresses->count; i++)
        ARRAY_PUSH(&gaps, addresses->items[i] - addresses->items[i - 1]);
    ARRAY_SORT(&gaps, compare_numbers);
    size_t middle = gaps.count / 2;
    double median = gaps.count ? (double)gaps.items[middle] : 0, extent = 0;
    ARRAY_EACH(gap, &gaps)
        extent += (double)*gap <= WIDE_GAP * median ? (double)*gap : median;
    return (uint64_t)fmin(extent, 0x1p62);
}

// Chao's estimate of the lines that were not seen, from those seen once and twice.
uint64_t footprint_of(const number_list *addresses, uint64_t line_size) {
    double seen = 0, once = 0, twice = 0;
    for (size_t i = 0, same; i < addresses->count; i += same) {
        same = COUNT_LEADING(address, addresses->items + i, addresses->count - i,
                             *address / line_size == addresses->items[i] / line_size);
        seen++;
        once += same == 1;
        twice += same == 2;
    }
    double extent = (double)extent_of(addresses);
    return (uint64_t)(twice < fmax(LEAST_PAIRS, MANY_PAIRS * seen)
                          ? extent
                          : fmin(extent, (seen + once * once / (2 * twice)) * (double)line_size));
}
