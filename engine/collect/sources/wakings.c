// Who wakes whom: the scheduler's tracepoint, with the waker's registers and stack.
#include "base/clock.h"
#include "collect/sources/table.h"
#include "perf/tracepoint.h"

#include <sys/stat.h>

enum {
    WAKING_STACK_BYTES = 16384,
    IN_INTERRUPT = 0x08 | 0x10 | 0x40, // of `common_flags`: hard, soft, non-maskable
};

#define FIRST_PID_NAMESPACE 0xEFFFFFFCu // its inode

struct waking_fields {
    struct tracepoint tracepoint;
    bool
        has_other_ids; // tracepoints give the ids of the first PID namespace, and we are in another
};

static bool is_in_pid_namespace(void) {
    struct stat status;
    return !stat("/proc/self/ns/pid", &status) && status.st_ino != FIRST_PID_NAMESPACE;
}

// On a thread, the event would come twice: for the waker, and for the thread that is woken.
static bool prepare_tracepoint(const struct source_wishes *wishes, struct source *source,
                               const char *name, const char *const *fields) {
    if (!wishes->switch_samples || !wishes->per_cpu)
        return false;
    struct waking_fields *details = source->details = NEW(struct waking_fields);
    CLEANUP(error_cleanup)
    struct error *error = tracepoint_find(name, fields, &details->tracepoint);
    details->has_other_ids = is_in_pid_namespace();
    source->attr.type = PERF_TYPE_TRACEPOINT;
    source->attr.config = details->tracepoint.id;
    source->attr.sample_period = 1;
    source->attr.sample_type |= PERF_SAMPLE_RAW;
    return !error;
}

static bool read_field(const struct source_sample *sample, size_t field, uint64_t *value) {
    const struct waking_fields *details = sample->source->details;
    const struct perf_sample *fields = &sample->record->sample;
    return tracepoint_read(details->tracepoint.fields[field], fields->raw, fields->raw_size, value);
}

// An interrupt wakes a thread whatever happens to run then, so that one is no waker.
static bool prepare_wakings(const struct source_wishes *wishes, struct source *source) {
    source->attr.sample_stack_user = min_u64(source->attr.sample_stack_user, WAKING_STACK_BYTES);
    source->filter = "!(common_flags & 0x58)";
    return prepare_tracepoint(wishes, source, "sched/sched_waking",
                              (const char *const[]){"pid", "common_flags", NULL});
}

static void take_waking(struct locator *locator, const struct source_sample *sample,
                        struct sighting *sighting) {
    const struct waking_fields *details = sample->source->details;
    uint64_t woken, flags;
    if (!read_field(sample, 0, &woken) || !read_field(sample, 1, &flags) || flags & IN_INTERRUPT)
        return;
    event_set(&sighting->event, COLUMN_KIND, KIND_WAKE);
    event_set(&sighting->event, COLUMN_CPUID, sample->record->cpu);
    event_set(&sighting->event, COLUMN_PERIOD, sample->period);
    event_set(&sighting->event, COLUMN_WAITER, woken | (details->has_other_ids ? OUTER_ID : 0));
    locator_pass(locator, ENTRY_WAKE, sighting->time, sighting);
}

const struct source_type wakings_source = {
    .name = "wake-ups",
    .prepare = prepare_wakings,
    .take = take_waking,
    .ring = RING_DETAILS,
    .pacing = PACING_PERIOD,
    .program_cost = 3 * MICROSECOND,
    .recorder_cost = 5 * MICROSECOND,
    .share = 0.25,
    .is_optional = true,
    .goes_with_switches = true,
};

// A sample of any tracepoint has both ids of its thread, and each thread switches before it is
// woken.
static bool prepare_outer_ids(const struct source_wishes *wishes, struct source *source) {
    source->attr.sample_type &=
        ~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    source->attr.sample_regs_user = source->attr.sample_stack_user = 0;
    source->filter = "common_pid != 0";
    return is_in_pid_namespace() && prepare_tracepoint(wishes, source, "sched/sched_switch",
                                                       (const char *const[]){"common_pid", NULL});
}

static void take_outer_id(struct locator *locator, const struct source_sample *sample,
                          struct sighting *sighting) {
    uint64_t outer;
    if (read_field(sample, 0, &outer))
        locator_pass(locator, ENTRY_OUTER_ID, sighting->time,
                     &(struct outer_id){sighting->tid, (uint32_t)outer});
}

const struct source_type outer_ids_source = {
    .name = "thread ids outside the container",
    .prepare = prepare_outer_ids,
    .take = take_outer_id,
    .ring = RING_DETAILS,
    .pacing = PACING_PERIOD,
    .program_cost = MICROSECOND / 2,
    .recorder_cost = MICROSECOND / 2,
    .share = 0.05,
    .is_optional = true,
    .goes_with_switches = true,
};
