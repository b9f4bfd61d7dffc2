#include "collect/hardware/sampling.h"

#include "collect/hardware/negotiate.h"
#include "collect/hardware/pmu.h"
#include "perf/spe.h"

#include <inttypes.h>

enum {
    DEFAULT_MIN_LATENCY = 30, // leaves out L1 and L2 hits
    // Level 3 needs a counter that the load event may not use on Golden Cove.
    WANTED_PRECISION = 2,
    IBS_PERIOD_STEP = 16,
    SPE_PERIOD_STEP = 256,
    SPE_OPERATIONS = 1000000000, // a second: about as many loads and stores as a core does
    SPE_WAKING_BYTES = 2048,
    // For an event that is sampled each time it happens: a whole stack would flood the rings.
    SHORT_STACK_BYTES = 512,
    PAGE_FIELDS = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE,
    PRECISE_FIELDS =
        PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT | PAGE_FIELDS,
};

bool needs_pmu(const struct perf_event_attr *attr) {
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT &&
           attr->type != PERF_TYPE_TRACEPOINT;
}

void planned_events_cut(planned_events *events, size_t first) {
    while (events->count > first) {
        events->count--;
        free(events->items[events->count].name);
        free(events->items[events->count].metric);
    }
}

static struct planned_event *push_copy(struct hardware_plan *plan, struct planned_event event) {
    event.name = copy_string(event.name);
    event.metric = event.metric ? copy_string(event.metric) : NULL;
    ARRAY_PUSH(&plan->events, event);
    return &plan->events.items[plan->events.count - 1];
}

static void clear_side_records(struct perf_event_attr *attr) {
    attr->mmap = attr->mmap2 = attr->mmap_data = attr->build_id = 0;
    attr->comm = attr->comm_exec = attr->task = attr->context_switch = 0;
}

static void set_pace(struct perf_event_attr *attr, uint64_t period, uint64_t rate) {
    bool is_rare = !needs_pmu(attr) && sample_meaning_of(attr).kind != KIND_CLOCK;
    attr->freq = !period && !is_rare;
    attr->sample_period = attr->freq ? rate : max_u64(period, 1);
    // Asked for its period, a software event is sampled every time, whatever the period is.
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    attr->sample_type |= attr->freq ? PERF_SAMPLE_PERIOD : 0;
    if (is_rare)
        attr->sample_stack_user = min_u64(attr->sample_stack_user, SHORT_STACK_BYTES);
}

static struct perf_event_attr complete_attr(const struct hardware_request *request,
                                            const struct perf_event_attr *encoded) {
    struct perf_event_attr attr = request->base;
    attr.size = sizeof attr;
    attr.type = encoded->type;
    attr.config = encoded->config;
    attr.bp_type = encoded->bp_type;
    attr.config1 = encoded->config1;
    attr.config2 = encoded->config2;
    attr.precise_ip = encoded->precise_ip;
    attr.exclude_user = encoded->exclude_user;
    attr.exclude_kernel |= encoded->exclude_kernel;
    attr.sample_type &= ~(uint64_t)PRECISE_FIELDS;
    clear_side_records(&attr);
    set_pace(&attr, encoded->sample_period, request->rate);
    return attr;
}

static void prepare_software(struct planned_event *event, struct negotiation *terms) {
    struct perf_event_attr *attr = &event->attr;
    attr->sample_type |= PERF_SAMPLE_ADDR;
    if (!sample_meaning_of(attr).has_address)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_ADDR;
    // A fault is sampled before its page is there, so only a watchpoint can tell of the page.
    if (attr->type == PERF_TYPE_BREAKPOINT)
        attr->sample_type |= PAGE_FIELDS;
    terms->needs_kernel =
        attr->type == PERF_TYPE_TRACEPOINT ||
        (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                              attr->config == PERF_COUNT_SW_CPU_MIGRATIONS));
    if (terms->needs_kernel)
        attr->exclude_kernel = 0;
}

// The call chain alone says where the interrupt came, which is where the stack copy belongs.
static void ask_for_interrupted_place(struct perf_event_attr *attr) {
    if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_user = 0;
}

// SPE has no interrupt for each sample, so no stack, and no frequency. Its own ring tells of
// context switches, from which each sample gets its thread.
static struct error *prepare_spe(const struct hardware_request *request, const struct pmu *spe,
                                 struct planned_event *event, struct negotiation *terms) {
    struct perf_event_attr *attr = &event->attr, physical = {0};
    uint64_t period = attr->freq ? SPE_OPERATIONS / request->rate : attr->sample_period;
    period = max_u64(period, pmu_number(spe, "caps/min_interval", SPE_PERIOD_STEP));
    attr->sample_period = min_u64(period, UINT32_MAX) / SPE_PERIOD_STEP * SPE_PERIOD_STEP;
    attr->freq = attr->exclude_idle = 0;
    attr->sample_regs_user = attr->sample_stack_user = 0;
    attr->sample_type &= SPE_SAMPLE_FIELDS;
    attr->context_switch = 1;
    attr->aux_watermark = SPE_WAKING_BYTES;
    event->is_spe = event->keeps_only_accesses = event->has_latency = true;
    event->min_latency = request->min_latency; // SPE's own threshold would drop the stores too
    TRY(pmu_encode(spe, "pa_enable=1", &physical));
    terms->privileged_bits = physical.config;
    return pmu_encode(spe, "ts_enable=1", attr);
}

static struct error *prepare_ibs(const struct hardware_request *request, const struct pmu *ibs,
                                 struct planned_event *event, struct negotiation *terms) {
    struct perf_event_attr *attr = &event->attr;
    if (!attr->freq && attr->sample_period % IBS_PERIOD_STEP)
        return error_usage("the period of IBS must be a multiple of %d", IBS_PERIOD_STEP);
    attr->sample_type |= PRECISE_FIELDS;
    attr->exclude_guest = attr->exclude_host = attr->exclude_idle = 0;
    terms->may_be_cpu_wide = true;
    event->keeps_only_accesses = event->has_latency = true;
    event->min_latency = request->min_latency; // IBS's own threshold would drop the stores too
    if (pmu_has(ibs, "format/swfilt"))
        return pmu_encode(ibs, "swfilt=1", attr);
    event->drops_kernel = attr->exclude_kernel;
    attr->exclude_kernel = attr->exclude_hv = 0;
    terms->needs_kernel = true;
    return NULL;
}

// The load event of some Golden Cove parts tells its data source only in this event's group.
static struct error *add_auxiliary_leader(struct hardware_plan *plan, const struct pmu *core,
                                          struct planned_event *loads,
                                          const struct negotiation *terms) {
    struct planned_event leader = {
        .name = "mem-loads-aux", .attr = loads->attr, .cpus = loads->cpus, .is_silent = true};
    leader.attr.config = leader.attr.config1 = leader.attr.sample_period = 0;
    leader.attr.freq = leader.attr.precise_ip = 0;
    leader.attr.sample_type &= ~(uint64_t)PRECISE_FIELDS;
    TRY(pmu_encode(core, leader.name, &leader.attr));
    loads->joins_previous = true;
    return negotiate(terms, push_copy(plan, leader), 1);
}

static struct error *prepare_loads(struct hardware_plan *plan,
                                   const struct hardware_request *request, const struct pmu *core,
                                   struct planned_event *event, const struct negotiation *terms) {
    event->has_latency = true;
    event->meaning.access = ACCESS_LOAD;
    if (request->min_latency || !event->attr.config1) {
        AUTO_FREE char *threshold = format_string(
            "ldlat=%" PRIu64, request->min_latency ? request->min_latency : DEFAULT_MIN_LATENCY);
        TRY(error_prefix(pmu_encode(core, threshold, &event->attr), "--min-latency"));
    }
    return pmu_has(core, "events/mem-loads-aux") ? add_auxiliary_leader(plan, core, event, terms)
                                                 : NULL;
}

static struct error *prepare_precise(struct hardware_plan *plan,
                                     const struct hardware_request *request,
                                     struct planned_event *event, struct negotiation *terms) {
    struct pmu cores[CORE_PMU_LIMIT], ibs;
    for (size_t i = 0, count = pmu_find_spe(request->host->sysfs, cores); i < count; i++)
        if (cores[i].type == event->attr.type)
            return prepare_spe(request, &cores[i], event, terms);
    // The PMUs of other architectures accept precise_ip, ignore it, and give no address.
    if (!pmu_find_cores(request->host->sysfs, cores)) {
        add_note(terms->notes,
                 "%s cannot be sampled precisely on this CPU, so it has no data addresses",
                 event->name);
        event->attr.precise_ip = 0;
        return NULL;
    }
    ask_for_interrupted_place(&event->attr);
    if (pmu_find(request->host->sysfs, "ibs_op", &ibs) && ibs.type == event->attr.type)
        return prepare_ibs(request, &ibs, event, terms);
    event->attr.sample_type |= PRECISE_FIELDS;
    if (!event->attr.precise_ip)
        event->attr.precise_ip = WANTED_PRECISION;
    for (size_t i = 0, count = pmu_find_cores(request->host->sysfs, cores); i < count; i++) {
        if (pmu_is_event(&cores[i], "mem-stores", &event->attr))
            event->meaning.access = ACCESS_STORE;
        if (pmu_is_event(&cores[i], "mem-loads", &event->attr))
            return prepare_loads(plan, request, &cores[i], event, terms);
    }
    return NULL;
}

// A PMU's counters form one group: they then run at the same times, so that their ratios hold, and
// the kernel refuses more than fit, where it would silently take turns and count too little.
static bool shares_pmu_with_last(const struct hardware_plan *plan,
                                 const struct planned_event *event) {
    if (!plan->events.count || !needs_pmu(&event->attr))
        return false;
    const struct planned_event *last = &plan->events.items[plan->events.count - 1];
    return last->is_counter && needs_pmu(&last->attr) && CPU_EQUAL(&last->cpus, &event->cpus);
}

static bool counts_progress(const struct perf_event_attr *attr) {
    uint32_t event = (uint32_t)attr->config;
    if (attr->type != PERF_TYPE_HARDWARE)
        return sample_meaning_of(attr).kind == KIND_CLOCK;
    return event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_REF_CPU_CYCLES ||
           event == PERF_COUNT_HW_INSTRUCTIONS;
}

static void decide_meaning(struct planned_event *event) {
    struct perf_event_attr sampled = event->attr;
    if (event->is_spe)
        sampled.sample_type = SPE_SAMPLE_FIELDS;
    struct sample_meaning meaning = sample_meaning_of(&sampled);
    meaning.access |= event->meaning.access;
    if (needs_pmu(&event->attr) && !event->attr.precise_ip && !event->keeps_only_accesses)
        meaning.has_address = false;
    if (event->is_counter || !meaning.has_address)
        meaning.kind = KIND_COUNTER;
    event->has_latency &= (sampled.sample_type & PERF_SAMPLE_WEIGHT_TYPE) != 0;
    event->derives_address = event->is_counter && counts_progress(&event->attr);
    event->meaning = meaning;
}

struct error *plan_add_event(struct hardware_plan *plan, const struct hardware_request *request,
                             const struct planned_event *encoded, enum event_role role) {
    struct negotiation terms = {
        .host = request->host, .notes = &plan->notes, .least_precision = role == ROLE_OWN_MEMORY};
    struct planned_event event = *encoded;
    event.attr = complete_attr(request, &encoded->attr);
    event.is_counter = role == ROLE_COUNTER;
    if (!needs_pmu(&event.attr))
        prepare_software(&event, &terms);
    else if (event.is_counter)
        event.joins_previous = shares_pmu_with_last(plan, &event);
    else
        TRY(prepare_precise(plan, request, &event, &terms));
    struct planned_event *added = push_copy(plan, event), *leader = added;
    while (leader->joins_previous)
        leader--;
    TRY(negotiate(&terms, leader, (size_t)(added - leader) + 1));
    decide_meaning(added);
    added->meaning.processor = request->host->processor(request->host->context);
    return NULL;
}
