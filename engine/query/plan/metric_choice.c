#include "query/plan/metric_choice.h"

#include "labels/names.h"
#include "query/objects/objects.h"

#include <string.h>

static bool is_recorded(const struct plan *plan, const char *name) {
    return quantity_is_recorded(plan->metrics.experiment, 0, quantity_kind_find(name));
}

static bool has_key(const struct plan *plan, bool (*test)(const struct shape *)) {
    for (size_t i = 0; i < plan->key_count; i++)
        if (test(&plan->shapes[i]))
            return true;
    return false;
}

static bool is_about_locks(const struct shape *shape) {
    return shape->uses[TOKEN_SOBJ];
}

static bool is_about_waits(const struct shape *shape) {
    return shape->uses[TOKEN_WAIT_KIND] || shape->uses[TOKEN_WAIT_TIME] ||
           shape->uses[TOKEN_IS_WAIT];
}

static bool is_about_holders(const struct shape *shape) {
    return shape->uses[TOKEN_HOLDER_UID] || shape->uses[TOKEN_HOLDER_SEEN] ||
           shape->uses[TOKEN_BLAME_STATE] || shape->uses[TOKEN_WAITER_STACK];
}

static bool is_about_wakes(const struct shape *shape) {
    return shape->uses[TOKEN_WAITER_UID] || shape->uses[TOKEN_IS_BROADCAST];
}

static bool is_about_the_kernel(const struct shape *shape) {
    return shape->uses[TOKEN_SYSCALL_ID] || shape->uses[TOKEN_KERNEL_LOCK];
}

static bool is_about_kinds(const struct shape *shape) {
    return shape_is(shape, TOKEN_KIND);
}

static bool is_about_code(const struct shape *shape) {
    return shape_is_code(shape) || shape_is(shape, TOKEN_PC) || shape_is(shape, TOKEN_STACK_ID) ||
           shape_is(shape, TOKEN_REASON) || shape_is(shape, TOKEN_ACCESS_KIND) ||
           shape_is(shape, TOKEN_IS_KERNEL) || shape_is(shape, TOKEN_IS_SPIN);
}

// The metrics for objects and filters that the usual ones say nothing about, or NULL.
static const char *special_metrics(const struct plan *plan) {
    bool has_sync = is_recorded(plan, "sync"), has_cpu = is_recorded(plan, "cpu");
    if (has_key(plan, is_about_wakes))
        return "wakes";
    if (has_key(plan, is_about_holders))
        return "blame,sync";
    if (has_key(plan, is_about_the_kernel) && has_cpu)
        return is_recorded(plan, "blocked") ? "cpu,blocked,threads" : "cpu,threads";
    if (has_key(plan, is_about_locks) && has_sync)
        return "sync,waits,longest,threads";
    if (has_key(plan, is_about_locks))
        return has_cpu ? "sync,cpu,threads" : "sync,samples,threads";
    if (has_key(plan, is_about_waits))
        return "sync,idle,waits";
    if (has_key(plan, is_about_kinds))
        return "events";
    if (is_about_locks(&plan->selection.shape) && has_sync)
        return has_cpu ? "sync,waits,cpu" : "sync,waits";
    return NULL;
}

// Small enough that it matters how many threads share it.
static bool is_shareable(const struct shape *shape) {
    bool is_address = shape->token == &tokens[TOKEN_VADDR] || shape->token == &tokens[TOKEN_PADDR];
    return (is_address && shape->divisor <= LARGEST_LINE) || shape_is(shape, TOKEN_DOBJ) ||
           shape_is(shape, TOKEN_DATA_FIELD);
}

static bool is_about_threads(const struct shape *shape) {
    return shape->uses[TOKEN_THREAD_UID] || shape->uses[TOKEN_TID] || shape->uses[TOKEN_THRID];
}

static char *usual_metrics(const struct plan *plan) {
    bool by_data = has_key(plan, shape_uses_data_address);
    bool by_code = !by_data && has_key(plan, is_about_code);
    bool has_mem = is_recorded(plan, "mem"), has_cpu = is_recorded(plan, "cpu");
    if (has_mem && has_cpu && !by_data)
        return copy_string(by_code ? "cpu,mem,samples" : "mem,cpu,samples");
    if (has_mem && has_key(plan, is_shareable) && !has_key(plan, is_about_threads) &&
        is_recorded(plan, "threads"))
        return copy_string("mem,samples,threads");
    if (has_mem || has_cpu)
        return copy_string(has_mem ? "mem,samples" : "cpu,samples");
    const struct catalog *catalog = analysis_catalog(plan->analysis);
    struct text list = {0};
    for (uint64_t id = 1; id <= min_u64(catalog_last_id(catalog, TABLE_COUNTERS), 4); id++)
        text_format(&list, "%s,", catalog_counter(catalog, id)->name);
    text_add(&list, "samples");
    return text_take(&list);
}

const char *choose_interval_metrics(const struct plan *plan) {
    bool has_states = is_recorded(plan, "blocked");
    if (is_recorded(plan, "sync"))
        return has_states ? "sync,idle,blocked,preempted" : "sync,idle";
    return has_states ? "blocked,preempted" : NULL;
}

static struct error *add_metric(struct plan *plan, const char *name, size_t *place) {
    bool is_inclusive = !strncasecmp(name, "i.", 2) || strcasestr(name, "/i.");
    if (is_inclusive && plan->key_count && !has_key(plan, shape_is_code))
        return error_usage("an inclusive metric needs an object of the code: Function, Symbol, "
                           "SourceLine, Instruction or LoadObject");
    return metrics_add(&plan->metrics, name, place);
}

// A lenient reading passes over the names that do not apply, as another tool's rc file has.
static struct error *add_metrics(struct plan *plan, const char *list, bool lenient) {
    AUTO_FREE char *copy = copy_string(list);
    char *rest = NULL;
    for (char *name = strtok_r(copy, ",:", &rest); name; name = strtok_r(NULL, ",:", &rest)) {
        name += strspn(name, " \t");
        size_t place;
        struct error *error =
            *name && strcasecmp(name, "name") != 0 ? add_metric(plan, name, &place) : NULL;
        if (error && !lenient)
            return error;
        error_destroy(error);
    }
    return NULL;
}

static struct error *choose_metrics(struct plan *plan, const char *asked) {
    if (asked) {
        TRY(add_metrics(plan, asked, false));
        return plan->metrics.count
                   ? NULL
                   : error_usage("the list of metrics is empty; name some, such as mem,samples");
    }
    const char *special = special_metrics(plan);
    if (special)
        return add_metrics(plan, special, false);
    const char *configured = objects_default_metrics(analysis_objects(plan->analysis));
    if (configured)
        TRY(add_metrics(plan, configured, true));
    for (size_t i = 0; i < plan->metrics.count; i++)
        if (metric_is_recorded(&plan->metrics, i))
            return NULL;
    AUTO_FREE char *usual = usual_metrics(plan);
    return add_metrics(plan, usual, true);
}

static struct error *set_order(struct plan *plan, const char *sort) {
    bool reverse = *sort == '-'; // as er_print writes it
    sort += reverse;
    if (!strcasecmp(sort, "name")) {
        plan->order = ORDER_NAME;
    } else {
        size_t place;
        TRY(add_metric(plan, sort, &place));
        plan->lead_metric = place;
        plan->order = ORDER_METRIC;
    }
    plan->reverse ^= reverse;
    return NULL;
}

// dsort only chooses among the metrics that the table has, and that were recorded.
static void apply_configured_order(struct plan *plan) {
    const char *sort = objects_default_sort(analysis_objects(plan->analysis));
    if (!sort || plan->order != ORDER_METRIC)
        return;
    CLEANUP(metrics_deinit) struct metrics named = {.experiment = plan->metrics.experiment};
    size_t place;
    CLEANUP(error_cleanup)
    struct error *unknown = metrics_add(&named, sort + (*sort == '-'), &place);
    bool applies = !strcasecmp(sort + (*sort == '-'), "name");
    for (size_t i = 0; !unknown && i < plan->metrics.count; i++)
        applies |= !strcmp(plan->metrics.items[i].name, named.items[0].name) &&
                   metric_is_recorded(&plan->metrics, i);
    if (applies)
        error_destroy(set_order(plan, sort));
}

struct error *choose_metrics_and_order(struct plan *plan, const char *metrics) {
    TRY(choose_metrics(plan, metrics));
    for (size_t i = plan->metrics.count; i--;)
        if (metric_is_recorded(&plan->metrics, i))
            plan->lead_metric = i;
    plan->order = plan->key_count && shape_is_time(plan->shapes) ? ORDER_KEY : ORDER_METRIC;
    plan->reverse = plan->query->reverse;
    if (plan->query->sort && *plan->query->sort)
        return set_order(plan, plan->query->sort);
    if (!plan->query->bare)
        apply_configured_order(plan);
    return NULL;
}
