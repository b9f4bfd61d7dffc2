#include "query/plan/plan.h"

#include <math.h>

void plan_deinit(struct plan *plan) {
    metrics_deinit(&plan->metrics);
    expr_cleanup(&plan->keys);
    selection_deinit(&plan->selection);
}

static uint64_t quantity_value(const struct plan *plan, size_t quantity, const uint64_t *tuple) {
    size_t word = plan->words[quantity];
    bool is_count_of_bits = word >= tuple_words(plan->shape) - plan->shape.bitmaps;
    return is_count_of_bits ? (uint64_t)__builtin_popcountll(tuple[word]) : tuple[word];
}

union metric_value plan_metric_value(const struct plan *plan, size_t metric,
                                     const uint64_t *tuple) {
    const struct metric *item = &plan->metrics.items[metric];
    uint64_t value = quantity_value(plan, item->quantity, tuple);
    if (!item->is_ratio)
        return (union metric_value){.count = value};
    uint64_t divisor = quantity_value(plan, item->divisor, tuple);
    return (union metric_value){.ratio = divisor ? (double)value / (double)divisor : NAN};
}

bool plan_fills_buckets(const struct plan *plan) {
    return !plan->query->bare && plan->key_count == 1 && shape_is_time(plan->shapes) &&
           plan->shapes[0].divisor > 1 && !plan->shapes[0].is_guarded;
}

bool plan_lead_adds_up(const struct plan *plan) {
    enum metric_form form = metric_form_of(&plan->metrics, plan->lead_metric);
    return form == METRIC_ADDITIVE || form == METRIC_INCLUSIVE;
}
