#include "collect/sources/source.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define IDENTITY_FIELDS                                                                            \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

void source_close(struct source *source) {
    ARRAY_EACH(descriptor, &source->descriptors)
        close(*descriptor);
    ARRAY_FREE(&source->descriptors);
    source->is_enabled = false;
}

void sources_deinit(struct sources *sources) {
    ARRAY_EACH(source, &sources->list) {
        source_close(source);
        ARRAY_FREE(&source->ids);
        ARRAY_FREE(&source->closed_ids);
        free(source->details);
    }
    ARRAY_FREE(&sources->list);
    map_deinit(&sources->by_id);
}

struct source *sources_find(const struct sources *sources, const struct source_type *type) {
    ARRAY_EACH(source, &sources->list)
        if (source->type == type)
            return source;
    return NULL;
}

struct source *sources_find_id(const struct sources *sources, uint64_t id) {
    const struct map_entry *entry = map_find(&sources->by_id, id, 0);
    return entry ? entry->pointer : NULL;
}

struct perf_event_attr source_base(const struct source_wishes *wishes, bool per_cpu) {
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .sample_type = IDENTITY_FIELDS | PERF_SAMPLE_IP,
        .disabled = 1,
        .enable_on_exec = !per_cpu && wishes->starts_at_exec && !wishes->paused,
        .inherit = !per_cpu,
        .exclude_kernel = !wishes->kernel,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (wishes->kernel) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr.exclude_callchain_user = 1;
    }
    if (isa_host()) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = isa_register_mask(isa_host());
        attr.sample_stack_user = STACK_COPY_BYTES;
    }
    return attr;
}

struct perf_layout source_trailer(void) {
    return (struct perf_layout){.sample_type = IDENTITY_FIELDS, .has_trailer = true};
}

uint64_t source_program_cost(const struct source *source) {
    return source->type->program_cost +
           (source->type->interrupts ? source->wishes->interrupt_cost : 0);
}

void source_set_enabled(struct source *source, bool enabled) {
    if (source->is_enabled == enabled)
        return;
    source->is_enabled = enabled;
    ARRAY_EACH(descriptor, &source->descriptors)
        ioctl(*descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void source_set_period(const struct source *source, uint64_t period) {
    ARRAY_EACH(descriptor, &source->descriptors)
        ioctl(*descriptor, PERF_EVENT_IOC_PERIOD, &period);
}

void source_sample_to_event(const struct source_sample *sample, struct event *event) {
    sample_to_event(&sample->source->meaning, sample->record, event);
    event_set(event, COLUMN_PERIOD, sample->period);
}
