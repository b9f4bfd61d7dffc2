// The addresses of the kernel's locks that threads find taken. The clock gives the time that they
// cost, so a few samples a second are enough.
#include "base/clock.h"
#include "collect/sources/table.h"
#include "perf/tracepoint.h"

enum {
    CONTENTIONS_SAMPLED = 100, // a second on each CPU
    CONTENTION_STACK_BYTES = 8192,
};

static bool prepare(const struct source_wishes *wishes, struct source *source) {
    if (!wishes->kernel || !source->is_per_cpu)
        return false;
    struct tracepoint found;
    CLEANUP(error_cleanup)
    struct error *missing =
        tracepoint_find("lock/contention_begin", (const char *const[]){"lock_addr", NULL}, &found);
    if (missing)
        return false;
    struct tracepoint_field *address = source->details = NEW(struct tracepoint_field);
    *address = found.fields[0];
    struct perf_event_attr *attr = &source->attr;
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = found.id;
    attr->freq = attr->exclude_idle = 1;
    attr->sample_freq = CONTENTIONS_SAMPLED;
    attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD;
    attr->sample_stack_user = (uint32_t)min_u64(attr->sample_stack_user, CONTENTION_STACK_BYTES);
    return true;
}

static void take(struct locator *locator, const struct source_sample *sample,
                 struct sighting *sighting) {
    const struct tracepoint_field *field = sample->source->details;
    const struct perf_sample *fields = &sample->record->sample;
    struct event *event = &sighting->event;
    uint64_t address;
    if (!tracepoint_read(*field, fields->raw, fields->raw_size, &address))
        return;
    source_sample_to_event(sample, event);
    event_set(event, COLUMN_KIND, KIND_CONTENTION);
    event_set(event, COLUMN_VADDR, address);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    event_unset(event, COLUMN_REASON);
    locator_pass(locator, ENTRY_KERNEL_EVENT, sighting->time, sighting);
}

const struct source_type contentions_source = {
    .name = "the kernel's locks",
    .prepare = prepare,
    .take = take,
    .ring = RING_DETAILS,
    .pacing = PACING_WINDOWS,
    .program_cost = 3 * MICROSECOND,
    .recorder_cost = 5 * MICROSECOND,
    .share = 0.1,
    .is_optional = true,
};
