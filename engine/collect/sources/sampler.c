#include "collect/sources/sampler.h"

#include "base/map.h"
#include "collect/host/permissions.h"
#include "collect/sources/governor.h"
#include "isa/isa.h"
#include "program/stack/stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define IDENTITY_FIELDS                                                                            \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

enum {
    SWITCH_STACK_BYTES = 16384,
    SWITCH_SAMPLES_PER_CPU = 400, // a second
    MOST_SWITCH_SAMPLES = 4000,
};

struct sampler {
    struct sampler_wishes wishes;
    struct rings rings;
    ARRAY(struct open_event) list;
    struct map by_id;
    bool has_attached;

    pthread_mutex_t lock; // guards the next two, and with them what is enabled
    bool is_sampling;
    struct governor governor;
};

struct perf_event_attr sampler_base(const struct sampler_wishes *wishes) {
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .sample_type = IDENTITY_FIELDS | PERF_SAMPLE_IP,
        .disabled = 1,
        .enable_on_exec = wishes->starts_at_exec && !wishes->paused,
        .inherit = !wishes->all_processes,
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

struct perf_layout sampler_trailer(void) {
    return (struct perf_layout){.sample_type = IDENTITY_FIELDS, .has_trailer = true};
}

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

static void add_event(struct sampler *sampler, enum event_role role, struct perf_event_attr attr,
                      const struct planned_event *planned) {
    attr.sample_stack_user =
        (uint32_t)min_u64(attr.sample_stack_user, rings_stack_bytes(&sampler->rings));
    attr.inherit_thread = attr.inherit && !sampler->wishes.follow && can_inherit_threads_only();
    ARRAY_PUSH(&sampler->list, (struct open_event){.role = role,
                                                   .attr = attr,
                                                   .layout = perf_layout_of(&attr),
                                                   .planned = planned});
}

static void add_own_events(struct sampler *sampler) {
    const struct sampler_wishes *wishes = &sampler->wishes;
    struct perf_event_attr side = sampler_base(wishes), clock = side, switches = side;
    side.config = PERF_COUNT_SW_DUMMY;
    side.enable_on_exec = wishes->starts_at_exec;
    side.mmap = side.mmap2 = side.mmap_data = side.comm = side.comm_exec = side.task = 1;
    add_event(sampler, ROLE_SIDE_RECORDS, side, NULL);

    clock.config = PERF_COUNT_SW_CPU_CLOCK;
    clock.sample_period = SECOND / wishes->rate;
    clock.exclude_idle = 1;
    clock.context_switch = wishes->switches;
    add_event(sampler, ROLE_CLOCK, clock, NULL);

    switches.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    switches.sample_stack_user = (uint32_t)min_u64(switches.sample_stack_user, SWITCH_STACK_BYTES);
    switches.sample_period = 1;
    if (wishes->switch_samples)
        add_event(sampler, ROLE_SWITCH, switches, NULL);

    switches.inherit = switches.enable_on_exec = 0;
    switches.freq = 1;
    switches.sample_freq =
        (uint64_t)sampler->governor.samples.per_second / sampler->rings.cpus.count + 1;
    switches.sample_type |= PERF_SAMPLE_PERIOD;
    if (wishes->switch_samples && wishes->storm_samples)
        add_event(sampler, ROLE_STORM, switches, NULL);
}

struct error *sampler_create(const struct sampler_wishes *wishes, const struct hardware_plan *plan,
                             struct sampler **out) {
    struct sampler *sampler = NEW(struct sampler);
    sampler->wishes = *wishes;
    sampler->is_sampling = !wishes->paused;
    pthread_mutex_init(&sampler->lock, NULL);
    struct error *error = rings_init(&sampler->rings, wishes->switch_samples);
    if (error) {
        sampler_destroy(sampler);
        return error;
    }
    uint64_t budget =
        min_u64(SWITCH_SAMPLES_PER_CPU * sampler->rings.cpus.count, MOST_SWITCH_SAMPLES);
    sampler->governor = governor_of((double)budget, monotonic_now());
    add_own_events(sampler);
    ARRAY_EACH(planned, &plan->events)
        add_event(sampler, ROLE_PLANNED, planned->attr, planned);
    *out = sampler;
    return NULL;
}

void sampler_destroy(struct sampler *sampler) {
    if (!sampler)
        return;
    ARRAY_EACH(event, &sampler->list) {
        ARRAY_EACH(descriptor, &event->descriptors)
            close(*descriptor);
        ARRAY_FREE(&event->descriptors);
    }
    ARRAY_FREE(&sampler->list);
    map_deinit(&sampler->by_id);
    rings_deinit(&sampler->rings);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

struct rings *sampler_rings(struct sampler *sampler) {
    return &sampler->rings;
}

static struct error *explain_refusal(const struct sampler *sampler, const struct open_event *event,
                                     int tid) {
    if (errno == EMFILE) {
        struct rlimit limit;
        getrlimit(RLIMIT_NOFILE, &limit);
        return error_new("each thread needs %zu file descriptors, and the limit of %llu is "
                         "reached; " DESCRIPTOR_REMEDY,
                         sampler->list.count * sampler->rings.cpus.count,
                         (unsigned long long)limit.rlim_cur);
    }
    if (errno == EACCES && event->role == ROLE_SIDE_RECORDS && tid > 0)
        return error_errno(
            "cannot attach to process %d, which is another user's or has changed its "
            "privileges (run mobj under sudo)",
            tid);
    return error_errno("cannot open the perf event %s",
                       event->planned ? event->planned->name : "for clock samples and switches");
}

static struct error *open_on_cpu(struct sampler *sampler, int tid, size_t place) {
    int cpu = (int)sampler->rings.cpus.items[place], leader = -1;
    ARRAY_EACH(event, &sampler->list) {
        if (event->planned && !CPU_ISSET(cpu, &event->planned->cpus))
            continue;
        if (is_cpu_wide(event) && sampler->has_attached)
            continue;
        bool joins = event->planned && event->planned->joins_previous;
        int descriptor =
            perf_event_open(&event->attr, is_cpu_wide(event) ? -1 : tid, cpu, joins ? leader : -1);
        if (descriptor < 0)
            return errno == ESRCH ? NULL : explain_refusal(sampler, event, tid);
        ARRAY_PUSH(&event->descriptors, descriptor);
        if (!joins)
            leader = descriptor;
        size_t ring = place + (samples_switches(event) ? sampler->rings.cpus.count : 0);
        uint64_t id;
        if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT,
                  sampler->rings.all.items[ring].descriptor) ||
            ioctl(descriptor, PERF_EVENT_IOC_ID, &id))
            return errno == ENODEV ? NULL : error_errno("cannot join a perf event to its ring");
        map_insert(&sampler->by_id, id, 0, NULL)->pointer = event;
    }
    return NULL;
}

struct error *sampler_attach(struct sampler *sampler, int tid) {
    for (size_t place = 0; place < sampler->rings.cpus.count; place++)
        TRY(open_on_cpu(sampler, tid, place));
    sampler->has_attached = true;
    return NULL;
}

static void set_enabled(const struct open_event *event, bool enabled) {
    ARRAY_EACH(descriptor, &event->descriptors)
        ioctl(*descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void set_role_enabled(const struct sampler *sampler, enum event_role role, bool enabled) {
    ARRAY_EACH(event, &sampler->list)
        if (event->role == role)
            set_enabled(event, enabled);
}

static enum event_role role_for_switches(bool in_storm) {
    return in_storm ? ROLE_STORM : ROLE_SWITCH;
}

void sampler_pause(struct sampler *sampler, bool paused) {
    pthread_mutex_lock(&sampler->lock);
    sampler->is_sampling = !paused;
    set_role_enabled(sampler, role_for_switches(sampler->governor.in_storm), !paused);
    set_role_enabled(sampler, ROLE_CLOCK, !paused);
    set_role_enabled(sampler, ROLE_PLANNED, !paused);
    pthread_mutex_unlock(&sampler->lock);
}

void sampler_start(struct sampler *sampler) {
    if (!sampler->wishes.starts_at_exec) {
        set_role_enabled(sampler, ROLE_SIDE_RECORDS, true);
        sampler_pause(sampler, sampler->wishes.paused);
        return;
    }
    ARRAY_EACH(event, &sampler->list)
        if (event->planned && event->planned->is_cpu_wide)
            set_enabled(event, !sampler->wishes.paused);
}

void sampler_stop(struct sampler *sampler) {
    sampler_pause(sampler, true);
    set_role_enabled(sampler, ROLE_SIDE_RECORDS, false);
}

void sampler_govern(struct sampler *sampler, uint64_t switches, struct run *notices) {
    pthread_mutex_lock(&sampler->lock);
    uint64_t now = monotonic_now();
    if (governor_update(&sampler->governor, now, switches)) {
        bool in_storm = sampler->governor.in_storm;
        set_role_enabled(sampler, role_for_switches(!in_storm), false);
        set_role_enabled(sampler, role_for_switches(in_storm), sampler->is_sampling);
        run_append_number(notices, ENTRY_STORM, now, in_storm);
    }
    pthread_mutex_unlock(&sampler->lock);
}

const struct open_event *sampler_find(const struct sampler *sampler, uint64_t id) {
    const struct map_entry *entry = map_find(&sampler->by_id, id, 0);
    return entry ? entry->pointer : NULL;
}
