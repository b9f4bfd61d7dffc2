#include "collect/sources/sampler.h"

#include "collect/host/permissions.h"
#include "collect/sources/table.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#define TYPE_OF_ROW(name) &name##_source,
static const struct source_type *const source_types[] = {SOURCE_TYPES(TYPE_OF_ROW)};

// Linux 5.13 can leave child processes out. Before it, the recorder drops their records.
static bool can_inherit_threads_only(void) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1,
                                   .inherit = 1,
                                   .inherit_thread = 1};
    AUTO_CLOSE int event = perf_event_open(&attr, 0, -1, -1);
    return event >= 0;
}

static void prepare_sources(struct sampler *sampler, const struct hardware_plan *plan) {
    const struct source_wishes *wishes = &sampler->wishes;
    for (size_t index = 0; index < COUNT_OF(source_types); index++) {
        struct source source = {source_types[index], wishes, source_base(wishes, wishes->per_cpu),
                                .is_per_cpu = wishes->per_cpu};
        if (source.type->prepare(wishes, &source))
            ARRAY_PUSH(&sampler->sources.list, source);
        else
            free(source.details);
    }
    ARRAY_EACH(planned, &plan->events)
        ARRAY_PUSH(&sampler->sources.list,
                   {&planned_source, wishes, planned->attr, .planned = planned,
                    .is_per_cpu = planned->is_cpu_wide || wishes->all_processes});
}

static bool is_spe(const struct source *source) {
    return source->planned && source->planned->is_spe;
}

static void complete_source(const struct sampler *sampler, struct source *source) {
    struct perf_event_attr *attr = &source->attr;
    attr->sample_stack_user =
        (uint32_t)min_u64(attr->sample_stack_user, sampler->rings.stack_bytes);
    attr->inherit_thread = attr->inherit && !sampler->wishes.follow && can_inherit_threads_only();
    source->layout = perf_layout_of(attr);
    if (is_spe(source))
        source->layout.sample_type = SPE_SAMPLE_FIELDS;
    source->meaning = sample_meaning_of(attr);
    source->meaning.fixed_period = source->round_period ?: source->meaning.fixed_period;
    source->is_enabled = attr->enable_on_exec;
}

struct error *sampler_create(const struct source_wishes *wishes, const struct hardware_plan *plan,
                             struct sampler **out) {
    struct sampler *sampler = NEW(struct sampler);
    sampler->wishes = *wishes;
    prepare_sources(sampler, plan);
    bool has_details = false;
    ARRAY_EACH(source, &sampler->sources.list)
        has_details |= source->type->ring == RING_DETAILS;
    struct error *error = rings_init(&sampler->rings, wishes->rate, has_details);
    if (error) {
        sampler_destroy(sampler);
        return error;
    }
    ARRAY_EACH(source, &sampler->sources.list)
        complete_source(sampler, source);
    *out = sampler;
    return NULL;
}

void sampler_destroy(struct sampler *sampler) {
    if (!sampler)
        return;
    sources_deinit(&sampler->sources);
    rings_deinit(&sampler->rings);
    free(sampler);
}

static struct error *explain_refusal(const struct sampler *sampler, const struct source *source,
                                     int tid) {
    if (errno == EMFILE) {
        struct rlimit limit;
        getrlimit(RLIMIT_NOFILE, &limit);
        return error_new("%s needs %zu file descriptors, and the limit of %llu is "
                         "reached; " DESCRIPTOR_REMEDY,
                         source->is_per_cpu ? "the recording" : "each thread",
                         sampler->sources.list.count * sampler->rings.cpus.count,
                         (unsigned long long)limit.rlim_cur);
    }
    if (errno == EACCES && source->type == &changes_source && !source->is_per_cpu)
        return error_errno(
            "cannot attach to process %d, which is another user's or has changed its "
            "privileges (run mobj under sudo)",
            tid);
    if (source->planned)
        return error_errno("cannot open the perf event %s", source->planned->name);
    return error_errno("cannot open the perf event for %s", source->type->name);
}

// The first SPE event on a CPU owns the ring that the others write to.
static struct error *map_spe_ring(struct sampler *sampler, const struct source *source,
                                  int descriptor, size_t place) {
    while (sampler->rings.spe.count < sampler->rings.cpus.count)
        ARRAY_PUSH(&sampler->rings.spe, {source->planned->meaning.processor, source_trailer()});
    struct spe_ring *ring = &sampler->rings.spe.items[place];
    if (ring->packets || spe_ring_map(ring, descriptor))
        return NULL;
    return error_errno("give --source clock, or " LOCKED_MEMORY_REMEDY
                       ": cannot map a ring for SPE");
}

static struct error *join_ring(struct sampler *sampler, struct source *source, int descriptor,
                               size_t place) {
    const struct ring *ring = rings_of_use(&sampler->rings, source->type->ring) + place;
    if (is_spe(source)) {
        TRY(map_spe_ring(sampler, source, descriptor, place));
        ring = &sampler->rings.spe.items[place].ring;
    }
    uint64_t id;
    if ((descriptor != ring->descriptor &&
         ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor)) ||
        ioctl(descriptor, PERF_EVENT_IOC_ID, &id))
        return errno == ENODEV ? NULL : error_errno("cannot join a perf event to its ring");
    map_insert(&sampler->sources.by_id, id, 0, NULL)->pointer = source;
    ARRAY_PUSH(&source->ids, id);
    return NULL;
}

static struct error *open_on_cpu(struct sampler *sampler, int tid, size_t place) {
    int cpu = (int)sampler->rings.cpus.items[place], leader = -1;
    ARRAY_EACH(source, &sampler->sources.list) {
        if (source->type->is_opened_on_demand ||
            (source->planned && !CPU_ISSET(cpu, &source->planned->cpus)) ||
            (source->is_per_cpu ? sampler->has_opened_per_cpu : tid == NO_THREAD))
            continue;
        bool joins = source->planned && source->planned->joins_previous;
        int descriptor =
            perf_event_open(&source->attr, source->is_per_cpu ? -1 : tid, cpu, joins ? leader : -1);
        if (descriptor < 0 && errno != EMFILE && (errno == ESRCH || source->type->is_optional))
            continue;
        if (descriptor < 0)
            return explain_refusal(sampler, source, tid);
        ARRAY_PUSH(&source->descriptors, descriptor);
        if (source->filter)
            ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, source->filter);
        if (!joins)
            leader = descriptor;
        TRY(join_ring(sampler, source, descriptor, place));
    }
    return NULL;
}

struct error *sampler_attach(struct sampler *sampler, int tid) {
    for (size_t place = 0; place < sampler->rings.cpus.count; place++)
        TRY(open_on_cpu(sampler, tid, place));
    sampler->has_opened_per_cpu = true;
    return NULL;
}

static void forget_closed_ids(struct sampler *sampler, struct source *source) {
    ARRAY_EACH(id, &source->closed_ids)
        map_remove(&sampler->sources.by_id, *id, 0);
    free(source->closed_ids.items);
    source->closed_ids = source->ids;
    source->ids = (number_list){0};
}

void sampler_reopen(struct sampler *sampler, struct source *source, uint64_t period,
                    const number_list *tids) {
    source_close(source);
    forget_closed_ids(sampler, source);
    source->attr.sample_period = period;
    ARRAY_EACH(tid, tids)
        for (size_t place = 0; place < sampler->rings.cpus.count; place++) {
            int descriptor = perf_event_open(&source->attr, (int)*tid,
                                             (int)sampler->rings.cpus.items[place], -1);
            if (descriptor < 0)
                break;
            ARRAY_PUSH(&source->descriptors, descriptor);
            error_destroy(join_ring(sampler, source, descriptor, place));
        }
}
