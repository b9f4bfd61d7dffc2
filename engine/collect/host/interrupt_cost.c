#include "collect/host/interrupt_cost.h"

#include "base/array.h"
#include "base/clock.h"
#include "collect/host/permissions.h"

#define PERIOD (200 * MICROSECOND)
#define SHORTEST_INTERRUPT 700 // ns; a reading of the clock takes far less
#define USUAL_COST (5 * MICROSECOND)

enum {
    PERIODS = 9
};

// A period's longest gap between two readings of the clock is its interrupt, or something worse.
static uint64_t longest_gap(void) {
    uint64_t began = monotonic_now(), longest = 0;
    for (uint64_t last = began; last < began + PERIOD * 5 / 4;) {
        uint64_t now = monotonic_now();
        longest = max_u64(longest, now - last);
        last = now;
    }
    return longest;
}

uint64_t measure_interrupt_cost(void) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = PERIOD,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO_CLOSE int event = perf_event_open(&attr, 0, -1, -1);
    if (event < 0)
        return USUAL_COST;
    uint64_t gaps[PERIODS];
    for (size_t index = 0; index < PERIODS; index++)
        gaps[index] = longest_gap();
    qsort(gaps, PERIODS, sizeof *gaps, compare_numbers);
    return min_u64(max_u64(gaps[PERIODS / 4], SHORTEST_INTERRUPT), PERIOD / 4);
}
