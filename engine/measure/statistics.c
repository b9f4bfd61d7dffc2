#include "measure/statistics.h"

#include <math.h>

#define USUAL_NOISE 0.04 // the standard deviation of a ratio of two runs on a calm machine
#define IMAGINED_RUNS 2

// The two-sided quantile of Student's t: from a table, and then Fisher's series.
static double t_quantile(enum confidence confidence, size_t freedom) {
    static const struct {
        double normal, first[5];
    } quantiles[] = {
        [NINETY_FIVE_PERCENT] = {1.960, {12.706, 4.303, 3.182, 2.776, 2.571}},
        [NINETY_NINE_PERCENT] = {2.576, {63.657, 9.925, 5.841, 4.604, 4.032}},
    };
    if (freedom <= COUNT_OF(quantiles[0].first))
        return quantiles[confidence].first[freedom - 1];
    double z = quantiles[confidence].normal, n = (double)freedom;
    return z + (pow(z, 3) + z) / (4 * n) + (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * n * n) +
           (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / (384 * n * n * n);
}

static int compare_reals(const void *left, const void *right) {
    return THREE_WAY(*(const double *)left, *(const double *)right);
}

static real_list sorted_copy(const real_list *values) {
    real_list copy = {0};
    ARRAY_EACH(value, values)
        ARRAY_PUSH(&copy, *value);
    ARRAY_SORT(&copy, compare_reals);
    return copy;
}

double median_of(const real_list *values) {
    AUTO_ARRAY real_list sorted = sorted_copy(values);
    return sorted.count ? sorted.items[(sorted.count - 1) / 2] : 0;
}

// Tukey and McLaughlin's interval: the spread is that of the values with the outer ones pulled in.
static struct estimate trimmed_mean(const real_list *ratios, enum confidence confidence,
                                    size_t imagined) {
    AUTO_ARRAY real_list logs = sorted_copy(ratios);
    if (!logs.count)
        return (struct estimate){1, 0, INFINITY};
    size_t cut = logs.count / 5, kept = logs.count - 2 * cut;
    double least = logs.items[cut], most = logs.items[cut + kept - 1], sum = 0;
    ARRAY_EACH(value, &logs)
        sum += *value = log(clamp(*value, least, most));
    double squares = (double)imagined * USUAL_NOISE * USUAL_NOISE;
    ARRAY_EACH(value, &logs)
        squares += pow(*value - sum / (double)logs.count, 2);
    double mean = (sum - (double)cut * log(least * most)) / (double)kept;
    size_t freedom = kept - 1 + imagined;
    double reach = freedom
                       ? t_quantile(confidence, freedom) * sqrt(squares / (double)(freedom * kept))
                       : INFINITY;
    return (struct estimate){exp(mean), exp(mean - reach), exp(mean + reach)};
}

struct estimate estimate_ratio(const real_list *ratios, enum confidence confidence) {
    return trimmed_mean(ratios, confidence, 0);
}

struct estimate estimate_ratio_of_few(const real_list *ratios) {
    return trimmed_mean(ratios, NINETY_FIVE_PERCENT, IMAGINED_RUNS);
}
