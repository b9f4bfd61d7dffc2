#include "query/plan/selection.h"

// The condition that en_desc sets, or NULL when it leaves out no process.
static struct formula *descendant_condition(const struct analysis *analysis) {
    AUTO_ARRAY number_list left_out = {0};
    objects_list_left_out(analysis_objects(analysis), &left_out);
    return left_out.count ? formula_excluding(TOKEN_PROCESS_UID, &left_out) : NULL;
}

static bool may_hold_any(const struct selection *selection, struct evaluator *evaluator,
                         size_t chunk) {
    if (evaluator)
        evaluator_seek(evaluator, chunk);
    for (size_t i = 0; i < selection->condition_count; i++)
        if (evaluator_verdict(evaluator, i) == VERDICT_NEVER)
            return false;
    return true;
}

struct error *selection_init(struct selection *selection, struct analysis *analysis,
                             const char *filter) {
    selection->analysis = analysis;
    selection->experiment = analysis_experiment(analysis);
    CLEANUP(formula_cleanup) struct formula *asked = NULL;
    CLEANUP(formula_cleanup) struct formula *descendants = descendant_condition(analysis);
    const struct formula *conditions[2];
    if (filter && *filter) {
        TRY(objects_formula(analysis_objects(analysis), (struct expr_request){filter, ROLE_VALUE},
                            &asked));
        conditions[selection->condition_count++] = asked;
    }
    if (descendants)
        conditions[selection->condition_count++] = descendants;
    if (selection->condition_count)
        selection->conditions =
            expr_create(selection->experiment, conditions, selection->condition_count);
    if (asked)
        selection->shape = expr_shape(selection->conditions, 0);

    CLEANUP(evaluator_cleanup)
    struct evaluator *evaluator =
        selection->conditions ? evaluator_create(selection->conditions, NULL) : NULL;
    for (size_t chunk = 0; chunk < experiment_chunk_count(selection->experiment); chunk++)
        if (may_hold_any(selection, evaluator, chunk))
            ARRAY_PUSH(&selection->chunks, chunk);
    return NULL;
}

void selection_deinit(struct selection *selection) {
    expr_cleanup(&selection->conditions);
    ARRAY_FREE(&selection->chunks);
}
