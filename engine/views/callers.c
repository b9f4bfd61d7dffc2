#include "views/calls.h"

#include "base/map.h"

static struct cost *share_of(call_shares *shares, struct map *positions, uint64_t function) {
    bool added;
    struct map_entry *entry = map_insert(positions, function, (uintptr_t)shares, &added);
    if (added) {
        entry->number = shares->count;
        ARRAY_PUSH(shares, (struct call_share){.function = function});
    }
    return &shares->items[entry->number].cost;
}

static int compare_shares(const void *left, const void *right) {
    const struct call_share *a = left, *b = right;
    return cost_compare(&a->cost, &b->cost) ?: THREE_WAY(a->function, b->function);
}

struct error *callers_init(struct callers *view, struct analysis *analysis,
                           const struct query *query, const char *function) {
    const struct catalog *catalog = analysis_catalog(analysis);
    TRY(function_set_init(&view->function, catalog, function));
    TRY(stack_costs(analysis, query, &view->stacks));
    AUTO_ARRAY frame_list frames = {0};
    CLEANUP(map_deinit) struct map positions = {0};
    for (size_t row = 0; row < view->stacks.row_count; row++) {
        if (!row_has_cost(&view->stacks, row))
            continue;
        stack_frames(catalog, view->stacks.rows[row].keys[0].value, &frames);
        size_t innermost = SIZE_MAX, outermost = 0;
        for (size_t i = 0; i < frames.count; i++)
            if (view->function.has[frames.items[i].function]) {
                innermost = min_u64(innermost, i);
                outermost = i;
            }
        if (innermost == SIZE_MAX)
            continue;
        uint64_t caller = outermost + 1 < frames.count ? frames.items[outermost + 1].function : 0;
        cost_add(&view->inclusive, &view->stacks, row);
        cost_add(share_of(&view->callers, &positions, caller), &view->stacks, row);
        cost_add(innermost
                     ? share_of(&view->callees, &positions, frames.items[innermost - 1].function)
                     : &view->exclusive,
                 &view->stacks, row);
    }
    ARRAY_SORT(&view->callers, compare_shares);
    ARRAY_SORT(&view->callees, compare_shares);
    return NULL;
}

void callers_deinit(struct callers *view) {
    table_deinit(&view->stacks);
    function_set_deinit(&view->function);
    ARRAY_FREE(&view->callers);
    ARRAY_FREE(&view->callees);
}
