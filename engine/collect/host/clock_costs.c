#include "collect/host/clock_costs.h"

#include "base/array.h"
#include "base/clock.h"
#include "collect/host/permissions.h"

#include <sys/ioctl.h>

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

static int open_own_event(uint64_t config) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = config,
                                   .sample_period = PERIOD,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    return perf_event_open(&attr, 0, -1, -1);
}

uint64_t measure_interrupt_cost(void) {
    AUTO_CLOSE int event = open_own_event(PERF_COUNT_SW_CPU_CLOCK);
    if (event < 0)
        return USUAL_COST;
    uint64_t gaps[PERIODS];
    for (size_t index = 0; index < PERIODS; index++)
        gaps[index] = longest_gap();
    qsort(gaps, PERIODS, sizeof *gaps, compare_numbers);
    return min_u64(max_u64(gaps[PERIODS / 4], SHORTEST_INTERRUPT), PERIOD / 4);
}

static uint64_t time_to_stop_and_start(uint64_t config) {
    AUTO_CLOSE int event = open_own_event(config);
    uint64_t times[PERIODS];
    for (size_t index = 0; index < PERIODS; index++) {
        uint64_t began = monotonic_now();
        ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
        times[index] = monotonic_now() - began;
    }
    qsort(times, PERIODS, sizeof *times, compare_numbers);
    return times[PERIODS / 2];
}

uint64_t measure_timer_cost(void) {
    uint64_t without_timer = time_to_stop_and_start(PERF_COUNT_SW_DUMMY);
    return time_since(without_timer, time_to_stop_and_start(PERF_COUNT_SW_CPU_CLOCK));
}
