// The statistics of repeated runs, and rates read from a program's output.
#include "measure/statistics.h"
#include "measure/work_rate.h"
#include "support/unit.h"

#include <math.h>

#define RATIOS(...)                                                                                \
    (&(real_list){(double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)})

static double uniform(uint64_t *seed) {
    return ((double)random_below(seed, 1 << 30) + 0.5) / (1 << 30);
}

// Runs vary by a few percent, and one in twelve is disturbed and takes up to twice as long.
static double noisy_time(uint64_t *seed) {
    double normal = sqrt(-2 * log(uniform(seed))) * cos(2 * M_PI * uniform(seed));
    return exp(0.03 * normal) * (random_below(seed, 12) ? 1 : 1 + uniform(seed));
}

static double share_of_intervals_holding(double truth, double asked, size_t runs) {
    uint64_t seed = runs;
    size_t holding = 0, cases = 4000;
    for (size_t i = 0; i < cases; i++) {
        AUTO_ARRAY real_list ratios = {0};
        while (ratios.count < runs)
            ARRAY_PUSH(&ratios, truth * noisy_time(&seed) / noisy_time(&seed));
        struct estimate estimate = estimate_ratio(&ratios, NINETY_NINE_PERCENT);
        holding += estimate.low <= asked && asked <= estimate.high;
    }
    return (double)holding / (double)cases;
}

TEST(an_interval_holds_the_truth_as_often_as_it_says) {
    for (size_t runs = 2; runs <= 30; runs += 1 + runs / 8)
        assert_true(share_of_intervals_holding(1.5, 1.5, runs) >= 0.98);
}

TEST(eight_noisy_runs_tell_a_real_difference) {
    assert_true(share_of_intervals_holding(2, 1, 8) < 0.02);
}

TEST(an_interval_is_students) {
    // The logarithms are 0, 1 and 2: a mean of 1, and an error of 1/sqrt(3).
    struct estimate estimate = estimate_ratio(RATIOS(1, M_E, M_E * M_E), NINETY_FIVE_PERCENT);
    assert_float_equal(log(estimate.value), 1, 1e-6);
    assert_float_equal(log(estimate.high), 1 + 4.303 / sqrt(3), 1e-4);
}

TEST(one_wild_run_in_five_changes_nothing) {
    struct estimate estimate = estimate_ratio(RATIOS(2, 2, 90, 2, 2), NINETY_NINE_PERCENT);
    assert_float_equal(estimate.low, 2, 1e-6);
    assert_float_equal(estimate.high, 2, 1e-6);
}

TEST(one_run_has_no_interval_but_an_assumed_one) {
    assert_true(isinf(estimate_ratio(RATIOS(2), NINETY_FIVE_PERCENT).high));
    struct estimate assumed = estimate_ratio_of_few(RATIOS(2));
    assert_true(assumed.low > 1.5 && assumed.low < 1.9 && assumed.high > 2.1);
}

TEST(rates_are_read_as_programs_print_them) {
    static const struct {
        const char *pattern, *output;
        double rate;
    } cases[] = {
        {"([0-9.]+) ops/s", "4 threads\n12.5 ops/s\n", 12.5},
        {"(\\d+) ops", "1 ops, 2 ops\r3 ops\ndone\n", 3},
        {"[\\d,]+ rows", "1,234,567 rows", 1234567},
        {"tps = .*", "tps = 8812.25 (without 3 connections)", 8812.25},
        {"rate: (\\S+)", "rate: 1.5e6", 1.5e6},
        {"rate: (\\S+)", "rate: .5", 0.5},
        {"rate: (\\S+)", "rate: 12,5", 12.5},
        {"p99 .* ([0-9]+)/s", "p99 fast 70/s", 70},
        {"^[0-9]+$", "7\n8 9\n", 7},
        {"[0-9]*", "speed 42 now", 42},
        {"[[:space:]\\d]+x", "a 64x", 64},
        {"[^]\\d]\\d+$", "3 ]4 x5", 5},
        {"\\brate=\\d+\\b", "prorate=1 rate=2 rate=3k", 2},
        {"ops", "many ops", 0},
        {"[0-9]+ ops", "", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        regex_t pattern;
        assert_ok(work_pattern_compile(&pattern, cases[i].pattern));
        assert_float_equal(work_rate_in(&pattern, cases[i].output), cases[i].rate, 1e-6);
        regfree(&pattern);
    }
    assert_fails(work_pattern_compile(&(regex_t){0}, "(1"), "bad regular expression");
    assert_fails(work_pattern_compile(&(regex_t){0}, "1{999}{999}{999}"), "limit of 1024");
    assert_fails(work_pattern_compile(&(regex_t){0}, "(|)(\\1\\1)*"), "back-references");
    assert_fails(work_pattern_compile(&(regex_t){0}, "(^|$)(^|$)(^|$)"), "anchors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interval_holds_the_truth_as_often_as_it_says),
        cmocka_unit_test(eight_noisy_runs_tell_a_real_difference),
        cmocka_unit_test(an_interval_is_students),
        cmocka_unit_test(one_wild_run_in_five_changes_nothing),
        cmocka_unit_test(one_run_has_no_interval_but_an_assumed_one),
        cmocka_unit_test(rates_are_read_as_programs_print_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
