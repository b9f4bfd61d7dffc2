// Context switches: records that say when each thread is off the CPU, and samples that say why.
#include "base/clock.h"
#include "collect/sources/table.h"
#include "locate/perf_records.h"

enum {
    SWITCH_STACK_BYTES = 16384
};

static bool prepare_records(const struct source_wishes *wishes, struct source *source) {
    source->attr.config = PERF_COUNT_SW_DUMMY;
    source->attr.context_switch = 1;
    return wishes->switches;
}

const struct source_type switch_records_source = {
    .name = "context switches",
    .prepare = prepare_records,
    .pacing = PACING_WINDOWS,
    .program_cost = 150,
    .recorder_cost = 150,
    .share = 0.6,
};

static bool prepare_samples(const struct source_wishes *wishes, struct source *source) {
    struct perf_event_attr *attr = &source->attr;
    attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr->sample_period = 1;
    attr->exclude_idle = 1;
    attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, SWITCH_STACK_BYTES);
    return wishes->switch_samples;
}

static void take_sample(struct locator *locator, const struct source_sample *sample,
                        struct sighting *sighting) {
    locate_switch_sample(locator, sighting, sample->period);
}

const struct source_type switch_samples_source = {
    .name = "stacks of sleeps",
    .prepare = prepare_samples,
    .take = take_sample,
    .ring = RING_DETAILS,
    .pacing = PACING_PERIOD,
    .program_cost = 3 * MICROSECOND,
    .recorder_cost = 5 * MICROSECOND,
    .share = 0.25,
    .goes_with_switches = true,
};
