// Page faults, with their addresses. Any user may sample them.
#include "base/clock.h"
#include "collect/sources/table.h"

enum {
    FAULTS_SAMPLED = 500, // a second; the kernel finds the period, which starts at 1
    FAULT_STACK_BYTES = 8192,
};

static bool prepare(const struct source_wishes *wishes, struct source *source) {
    struct perf_event_attr *attr = &source->attr;
    (void)wishes;
    attr->config = PERF_COUNT_SW_PAGE_FAULTS;
    attr->freq = 1;
    attr->sample_freq = FAULTS_SAMPLED;
    attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
    attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, FAULT_STACK_BYTES);
    return true;
}

static void take(struct locator *locator, const struct source_sample *sample,
                 struct sighting *sighting) {
    source_sample_to_event(sample, &sighting->event);
    event_set(&sighting->event, COLUMN_KIND, KIND_FAULT);
    locator_pass(locator, ENTRY_KERNEL_EVENT, sighting->time, sighting);
}

const struct source_type faults_source = {
    .name = "page faults",
    .prepare = prepare,
    .take = take,
    .ring = RING_DETAILS,
    .pacing = PACING_WINDOWS,
    .program_cost = 2 * MICROSECOND,
    .recorder_cost = 5 * MICROSECOND,
    .share = 0.25,
    .is_optional = true,
};
