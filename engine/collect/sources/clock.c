// Samples of CPU time.
#include "base/clock.h"
#include "collect/sources/table.h"
#include "locate/addresses.h"

enum {
    // Programs repeat at round intervals. A period that is this part short of a round one drifts
    // through all their phases, where the round one would keep meeting the same. Samples still
    // count as the round period, which is far within their error.
    DRIFT_DIVISOR = 211,
    YOUNG_STACK_BYTES = 8192,
    COPYING_COST = 2 * MICROSECOND,
    SAMPLE_COST = 5 * MICROSECOND,
};

static bool prepare_clock(const struct source_wishes *wishes, struct source *source) {
    uint64_t round = SECOND / wishes->rate;
    source->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    source->attr.sample_period = round - round / DRIFT_DIVISOR;
    source->round_period = round;
    source->attr.exclude_idle = 1;
    return true;
}

// For pacing/short_threads.h.
static bool prepare_fine_clock(const struct source_wishes *wishes, struct source *source) {
    struct perf_event_attr *attr = &source->attr;
    prepare_clock(wishes, source);
    attr->sample_type |= PERF_SAMPLE_PERIOD;
    attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, YOUNG_STACK_BYTES);
    attr->enable_on_exec = 0;
    return !source->is_per_cpu;
}

static void take(struct locator *locator, const struct source_sample *sample,
                 struct sighting *sighting) {
    source_sample_to_event(sample, &sighting->event);
    if (sample->source->wishes->clock_is_outside_mem)
        event_add_flag(&sighting->event, FLAG_OUTSIDE_MEM);
    locate_timed_sample(locator, sighting);
}

const struct source_type clock_source = {
    .name = "clock samples",
    .prepare = prepare_clock,
    .take = take,
    .pacing = PACING_PERIOD,
    .program_cost = COPYING_COST,
    .recorder_cost = SAMPLE_COST,
    .interrupts = true,
};

const struct source_type fine_clock_source = {
    .name = "samples of short threads",
    .prepare = prepare_fine_clock,
    .is_opened_on_demand = true,
    .take = take,
    .program_cost = COPYING_COST,
    .recorder_cost = SAMPLE_COST,
    .interrupts = true,
};
