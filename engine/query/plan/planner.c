#include "query/plan/planner.h"

#include "query/plan/event_tests.h"
#include "query/plan/metric_choice.h"

static struct error *compile_keys(struct plan *plan) {
    const struct query *query = plan->query;
    if (query->by_count > QUERY_KEYS_LIMIT)
        return error_usage("a table can have at most %d objects", QUERY_KEYS_LIMIT);
    struct expr_request requests[QUERY_KEYS_LIMIT];
    for (size_t i = 0; i < query->by_count; i++)
        requests[i] = (struct expr_request){query->by[i], ROLE_KEY};
    if (query->by_count)
        TRY(objects_compile(analysis_objects(plan->analysis), requests, query->by_count,
                            &plan->keys));
    plan->key_count = query->by_count;
    for (size_t i = 0; i < plan->key_count; i++) {
        plan->shapes[i] = expr_shape(plan->keys, i);
        plan->ranges[i] = expr_range(plan->keys, i);
    }
    return NULL;
}

static struct column_summary selected_column(const struct plan *plan, enum column column) {
    struct column_summary all = {0};
    ARRAY_EACH(chunk, &plan->selection.chunks) {
        struct column_summary one =
            experiment_chunk(plan->selection.experiment, *chunk)->columns[column];
        if (one.known)
            all = (struct column_summary){1, all.known ? min_u64(all.min, one.min) : one.min,
                                          max_u64(all.max, one.max)};
    }
    return all;
}

static struct range up_to(uint64_t max) {
    return (struct range){.max = max, .may_be_known = true};
}

static void plan_keys(struct plan *plan) {
    const struct catalog *catalog = analysis_catalog(plan->analysis);
    for (size_t i = 0; i < plan->metrics.quantity_count; i++)
        if (plan->metrics.quantities[i].form == METRIC_INCLUSIVE)
            plan->inclusive[plan->inclusive_count++] = i;
    packing_init(&plan->packing);
    packing_init(&plan->stack_packing);
    for (size_t i = 0; i < plan->key_count; i++) {
        bool follows_from_stack = shape_is_code(&plan->shapes[i]);
        packing_add(&plan->stack_packing, follows_from_stack ? (struct range){0} : plan->ranges[i]);
        if (plan->inclusive_count && follows_from_stack) // a caller may be any row
            plan->ranges[i] = up_to(catalog_last_id(catalog, plan->shapes[i].token->table));
        packing_add(&plan->packing, plan->ranges[i]);
    }
    packing_add(&plan->stack_packing, up_to(catalog_last_id(catalog, TABLE_STACKS)));
}

static void plan_distinct(struct plan *plan, size_t quantity) {
    enum column column = plan->metrics.quantities[quantity].kind->column;
    struct column_summary values = selected_column(plan, column);
    uint64_t last_run = (values.max - values.min) / BITMAP_BITS;
    struct distinct *distinct = &plan->distincts[plan->distinct_count++];
    *distinct = (struct distinct){quantity, column, values.min, last_run > 0, plan->packing};
    packing_add(&distinct->packing, up_to(last_run));
}

static bool is_bitmap(const struct plan *plan, size_t quantity) {
    for (size_t i = 0; i < plan->distinct_count; i++)
        if (plan->distincts[i].quantity == quantity)
            return !plan->distincts[i].is_apart;
    return false;
}

// Labels and notes need to know in which address spaces a row's addresses lie.
static bool needs_spaces(const struct plan *plan) {
    for (size_t i = 0; i < plan->key_count; i++)
        if (shape_is_virtual_address(&plan->shapes[i]))
            return !plan->query->bare && plan->spaces.min != plan->spaces.max;
    return false;
}

static void plan_tuple(struct plan *plan) {
    const struct metrics *metrics = &plan->metrics;
    struct tuple_shape *shape = &plan->shape;
    shape->keys = plan->packing.word_count;
    for (size_t i = 0; i < metrics->quantity_count; i++) {
        if (metrics->quantities[i].form == METRIC_DISTINCT)
            plan_distinct(plan, i);
        if (metrics->quantities[i].form != METRIC_MAXIMUM && !is_bitmap(plan, i))
            plan->words[i] = shape->keys + shape->sums++;
    }
    for (size_t i = 0; i < metrics->quantity_count; i++)
        if (metrics->quantities[i].form == METRIC_MAXIMUM)
            plan->words[i] = shape->keys + shape->sums + shape->maxima++;
    plan->spaces = selected_column(plan, COLUMN_SPACE);
    if (needs_spaces(plan)) {
        plan->spaces_word = tuple_words(*shape);
        shape->maxima += 2;
    }
    for (size_t i = 0; i < metrics->quantity_count; i++)
        if (is_bitmap(plan, i))
            plan->words[i] = shape->keys + shape->sums + shape->maxima + shape->bitmaps++;
}

static void plan_value_bits(struct plan *plan) {
    for (size_t i = 0; i < plan->metrics.quantity_count; i++) {
        const struct quantity *quantity = &plan->metrics.quantities[i];
        uint64_t largest = 0;
        ARRAY_EACH(chunk, &plan->selection.chunks)
            if (quantity->recorded && quantity->form != METRIC_DISTINCT)
                largest |= largest_amount(quantity->kind,
                                          experiment_chunk(plan->selection.experiment, *chunk));
        plan->value_bits[plan->words[i]] = bit_width(largest);
    }
    EACH(distinct, plan->distincts, plan->distinct_count)
        if (!distinct->is_apart)
            plan->value_bits[plan->words[distinct->quantity]] =
                selected_column(plan, distinct->column).max - distinct->least + 1;
    if (plan->spaces_word)
        plan->value_bits[plan->spaces_word] = plan->value_bits[plan->spaces_word + 1] = 64;
}

struct error *plan_init(struct plan *plan, struct analysis *analysis, const struct query *query,
                        const char *metrics) {
    plan->analysis = analysis;
    plan->query = query;
    plan->metrics.experiment = analysis_experiment(analysis);
    TRY(selection_init(&plan->selection, analysis, query->filter));
    ARRAY_EACH(chunk, &plan->selection.chunks)
        plan->most_events += experiment_chunk(plan->selection.experiment, *chunk)->rows;
    TRY(compile_keys(plan));
    TRY(choose_metrics_and_order(plan, metrics));
    TRY(metrics_settle_units(&plan->metrics, &plan->selection.chunks));
    plan_keys(plan);
    plan_tuple(plan);
    plan_value_bits(plan);
    return NULL;
}
