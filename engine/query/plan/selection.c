#include "query/plan/selection.h"

#include "store/clip.h"

#include <inttypes.h>

// The condition that en_desc sets, or NULL when it leaves out no process.
static struct formula *descendant_condition(const struct analysis *analysis) {
    AUTO_ARRAY number_list left_out = {0};
    objects_list_left_out(analysis_objects(analysis), &left_out);
    return left_out.count ? formula_excluding(TOKEN_PROCESS_UID, &left_out) : NULL;
}

// Leaves `out` as it is when the experiment is not clipped.
static struct error *clip_condition(const struct analysis *analysis, struct formula **out) {
    struct clip clip = experiment_clip(analysis_experiment(analysis));
    if (!clip.to)
        return NULL;
    AUTO_FREE char *text =
        format_string("TSTAMP >= %" PRIu64 " && TSTAMP < %" PRIu64, clip.from, clip.to);
    return objects_formula(analysis_objects(analysis), (struct expr_request){text, ROLE_VALUE},
                           out);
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
    CLEANUP(formula_cleanup) struct formula *in_clip = NULL;
    TRY(clip_condition(analysis, &in_clip));
    const struct formula *conditions[3];
    if (filter && *filter) {
        TRY(objects_formula(analysis_objects(analysis), (struct expr_request){filter, ROLE_VALUE},
                            &asked));
        conditions[selection->condition_count++] = asked;
    }
    if (descendants)
        conditions[selection->condition_count++] = descendants;
    if (in_clip)
        conditions[selection->condition_count++] = in_clip;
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
