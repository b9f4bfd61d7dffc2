#include "collect/hardware/planner.h"

#include "base/text.h"
#include "collect/hardware/event_spec.h"
#include "collect/hardware/negotiate.h"
#include "collect/hardware/pmu.h"
#include "collect/hardware/sampling.h"
#include "perf/event_names.h"

#include <errno.h>

#define UNSOUND "the hardware's samples did not give the addresses of a test buffer"

static void planned_events_deinit(planned_events *events) {
    planned_events_cut(events, 0);
    ARRAY_FREE(events);
}

void hardware_plan_deinit(struct hardware_plan *plan) {
    planned_events_deinit(&plan->events);
    string_list_deinit(&plan->notes);
}

static struct error *add_own_event(struct hardware_plan *plan,
                                   const struct hardware_request *request, const struct pmu *pmu,
                                   const char *name, const char *terms) {
    AUTO_FREE char *own_name = copy_string(name), *metric = event_metric_spelling(name);
    struct planned_event event = {.name = own_name, .metric = metric, .cpus = pmu->cpus};
    TRY(pmu_encode(pmu, terms, &event.attr));
    if (pmu_has(pmu, "format/ldlat")) // the alias's own threshold lets every L1 hit through
        TRY(pmu_encode(pmu, "ldlat=0", &event.attr));
    return plan_add_event(plan, request, &event, ROLE_OWN_MEMORY);
}

static struct error *add_pebs(struct hardware_plan *plan, const struct hardware_request *request,
                              const struct pmu *core) {
    TRY(add_own_event(plan, request, core, "mem-loads", "mem-loads"));
    size_t count = plan->events.count;
    CLEANUP(error_cleanup)
    struct error *error = pmu_has(core, "events/mem-stores")
                              ? add_own_event(plan, request, core, "mem-stores", "mem-stores")
                              : error_new("this CPU cannot sample them");
    if (error) {
        planned_events_cut(&plan->events, count);
        add_note(&plan->notes, "stores are not sampled, so writers will be missing: %s",
                 error->message);
    }
    return NULL;
}

static struct error *add_own_events(struct hardware_plan *plan,
                                    const struct hardware_request *request) {
    struct pmu cores[CORE_PMU_LIMIT], other;
    const char *sysfs = request->host->sysfs;
    // Counting operations, not cycles, makes a period the number of them that a sample stands for.
    if (pmu_find(sysfs, "ibs_op", &other))
        return add_own_event(plan, request, &other, "ibs_op",
                             pmu_has(&other, "format/cnt_ctl") ? "cnt_ctl=1" : "");
    for (size_t i = 0, count = pmu_find_spe(sysfs, cores); i < count; i++)
        TRY(add_own_event(plan, request, &cores[i], "arm_spe",
                          "load_filter=1,store_filter=1,jitter=1,pa_enable=1"));
    size_t core_count = pmu_find_cores(sysfs, cores);
    for (size_t i = 0; i < core_count; i++)
        if (pmu_has(&cores[i], "events/mem-loads"))
            TRY(add_pebs(plan, request, &cores[i]));
        else
            add_note(&plan->notes, "the cores of %s cannot sample memory accesses", cores[i].name);
    if (plan->events.count)
        return NULL;
    return error_new(core_count ? "this machine's PMU offers neither PEBS nor IBS"
                                : "this machine has no PMU with PEBS, IBS or SPE");
}

static bool passes_self_check(const struct hardware_plan *plan, const struct hardware_host *host) {
    return host->self_check(host->context, plan->events.items, plan->events.count);
}

static struct error *add_sound_events(struct hardware_plan *plan,
                                      const struct hardware_request *request) {
    TRY(add_own_events(plan, request));
    return passes_self_check(plan, request->host) ? NULL : error_new(UNSOUND);
}

static struct error *add_hardware_source(struct hardware_plan *plan,
                                         const struct hardware_request *request) {
    bool is_required = request->wish == HARDWARE_REQUIRED;
    CLEANUP(error_cleanup)
    struct error *error = (is_required ? add_own_events : add_sound_events)(plan, request);
    if (error && error->kind == ERROR_USAGE)
        return TAKE(error);
    if (error && is_required)
        return error_new("%s; --source clock derives addresses without one", error->message);
    if (error) {
        hardware_plan_deinit(plan);
        add_note(&plan->notes, "using the clock source: %s", error->message);
    } else if (is_required && !passes_self_check(plan, request->host)) {
        add_note(&plan->notes, UNSOUND ", so do not trust them; --source clock does not need them");
    }
    return NULL;
}

static struct error *check_metric_is_new(const planned_events *events, size_t count,
                                         const char *metric) {
    for (size_t i = 0; i < count; i++)
        if (events->items[i].metric && !strcmp(events->items[i].metric, metric))
            return error_usage("two events would be the metric %s; drop one, or name it as in "
                               "other=EVENT",
                               metric);
    return NULL;
}

static struct error *resolve_list(const struct hardware_plan *plan, const char *sysfs,
                                  const char *list, planned_events *encoded) {
    CLEANUP(string_list_deinit) string_list specs = {0};
    TRY(event_spec_split(list, &specs));
    ARRAY_EACH(spec, &specs) {
        size_t first = encoded->count;
        AUTO_FREE char *shown = printable_copy(*spec);
        TRY(error_prefix(event_spec_resolve(sysfs, *spec, encoded), "'%s'", shown));
        TRY(check_metric_is_new(encoded, first, encoded->items[first].metric));
        TRY(check_metric_is_new(&plan->events, plan->events.count, encoded->items[first].metric));
    }
    return NULL;
}

static bool on_same_pmu(const struct planned_event *left, const struct planned_event *right) {
    return needs_pmu(&left->attr) == needs_pmu(&right->attr) &&
           CPU_EQUAL(&left->cpus, &right->cpus);
}

// The events of one PMU are added side by side, so that they can form a group.
static struct error *add_listed_events(struct hardware_plan *plan,
                                       const struct hardware_request *request, const char *list,
                                       enum event_role role) {
    CLEANUP(planned_events_deinit) planned_events encoded = {0};
    TRY(resolve_list(plan, request->host->sysfs, list, &encoded));
    ARRAY_EACH(first, &encoded) {
        const struct planned_event *earliest = encoded.items;
        while (!on_same_pmu(earliest, first))
            earliest++;
        ARRAY_EACH(event, &encoded)
            if (earliest == first && on_same_pmu(event, first))
                TRY(plan_add_event(plan, request, event, role));
    }
    return NULL;
}

// Each was granted alone, but together they may need more debug registers than there are.
static struct error *check_watchpoints_fit(const struct hardware_plan *plan,
                                           const struct hardware_host *host) {
    AUTO_ARRAY planned_events watchpoints = {0};
    ARRAY_EACH(event, &plan->events)
        if (event->attr.type == PERF_TYPE_BREAKPOINT)
            ARRAY_PUSH(&watchpoints, *event);
    if (watchpoints.count > 1 &&
        host->try_group(host->context, watchpoints.items, watchpoints.count) == ENOSPC)
        return error_new("this CPU cannot set %zu watchpoints at once (x86 has 4); ask for fewer",
                         watchpoints.count);
    return NULL;
}

static struct error *decide_unit(struct hardware_plan *plan,
                                 const struct hardware_request *request) {
    bool has_latency = false, takes_threshold = false, by_pmu = false, by_kernel = false;
    bool has_tagged_loads = false;
    ARRAY_EACH(event, &plan->events) {
        if (event->is_silent || event->meaning.kind != KIND_MEMORY)
            continue;
        has_latency |= event->has_latency;
        has_tagged_loads |= event->meaning.counts_tagged_loads;
        takes_threshold |= event->min_latency || (needs_pmu(&event->attr) && event->attr.config1);
        *(needs_pmu(&event->attr) ? &by_pmu : &by_kernel) = true;
    }
    if (by_pmu && by_kernel)
        return error_usage("--event: latencies cannot be added to faults or watchpoint hits; move "
                           "the software event to --counters");
    plan->is_software = by_kernel;
    plan->supplies_memory = by_pmu || by_kernel;
    plan->has_latency = has_latency;
    plan->mem_unit = !plan->supplies_memory || !request->events ? NULL
                     : has_latency                              ? "cycles"
                                                                : "samples";
    ARRAY_EACH(event, &plan->events)
        event->meaning.is_outside_mem =
            event->meaning.kind == KIND_MEMORY &&
            (!plan->mem_unit || (has_tagged_loads && event->meaning.counts_all_stores));
    ARRAY_EACH(event, &plan->events)
        if (!has_latency) // or a stray weight would scale a count of accesses
            event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT_TYPE;
    if (request->min_latency && !takes_threshold)
        add_note(&plan->notes, "--min-latency has no effect: no event here measures latency");
    return NULL;
}

struct error *hardware_plan_init(struct hardware_plan *plan,
                                 const struct hardware_request *request) {
    struct hardware_request hosted = *request;
    hosted.host = request->host ? request->host : &this_host;
    *plan = (struct hardware_plan){0};
    if (request->events)
        TRY(error_prefix(add_listed_events(plan, &hosted, request->events, ROLE_NAMED_MEMORY),
                         "--event"));
    else if (request->wish != HARDWARE_NEVER)
        TRY(add_hardware_source(plan, &hosted));
    if (request->counters)
        TRY(error_prefix(add_listed_events(plan, &hosted, request->counters, ROLE_COUNTER),
                         "--counters"));
    TRY(check_watchpoints_fit(plan, hosted.host));
    return decide_unit(plan, request);
}

void hardware_plan_register(struct hardware_plan *plan, struct catalog *catalog) {
    ARRAY_EACH(event, &plan->events)
        if (!event->is_silent)
            event->meaning.counter =
                catalog_intern_counter(catalog, &(struct counter_row){event->metric, event->name});
}

bool planned_event_convert(const struct planned_event *planned, const struct perf_record *record,
                           struct event *event) {
    if (planned->drops_kernel && perf_record_in_kernel(record))
        return false;
    sample_to_event(&planned->meaning, record, event);
    if (!planned->keeps_only_accesses)
        return true;
    uint64_t access = event_get(event, COLUMN_ACCESS, 0);
    return access && event_has(event, COLUMN_VADDR) &&
           (access & ACCESS_STORE || record->sample.weight >= planned->min_latency);
}

bool hardware_describe(const struct hardware_host *host, char **line) {
    struct hardware_request request = {
        .rate = 1000,
        .base = {.disabled = 1, .exclude_kernel = 1, .exclude_hv = 1},
        .host = host ? host : &this_host};
    CLEANUP(hardware_plan_deinit) struct hardware_plan plan = {0};
    CLEANUP(error_cleanup) struct error *error = add_sound_events(&plan, &request);
    if (error) {
        *line = copy_string(error->message);
        return false;
    }
    struct text text = {0};
    text_add(&text, plan.events.items[0].is_spe                ? "Arm SPE"
                    : plan.events.items[0].keeps_only_accesses ? "AMD IBS"
                                                               : "Intel PEBS");
    text_add(&text, " passed its self-check");
    ARRAY_EACH(note, &plan.notes)
        text_format(&text, "; %s", *note);
    *line = text_take(&text);
    return true;
}
