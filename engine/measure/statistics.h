// What a few noisy runs say about a ratio.
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef ARRAY(double) real_list;

struct estimate {
    double value, low, high;
};

enum confidence {
    NINETY_FIVE_PERCENT,
    NINETY_NINE_PERCENT
};

// The geometric mean of positive ratios, without the outer fifth on each side, so that one
// disturbed run does not decide. One ratio has an interval from 0 to infinity.
struct estimate estimate_ratio(const real_list *ratios, enum confidence confidence);
// The same, for a range that must be had from as little as one ratio: two further runs with the
// usual noise are imagined, whose weight fades as real ones are added.
struct estimate estimate_ratio_of_few(const real_list *ratios);

double median_of(const real_list *values); // the lower of two middles

static inline double clamp(double value, double least, double most) {
    return value < least ? least : value > most ? most : value;
}
