#include "expr/expr.h"

#include "expr/bind.h"

struct binding {
    struct expr *expr;
    bool is_bound[TOKEN_COUNT];
    node_id nodes[TOKEN_COUNT];
};

static node_id bind_once(void *context, enum token_id token) {
    struct binding *binding = context;
    struct expr *expr = binding->expr;
    if (!binding->is_bound[token])
        binding->nodes[token] = expr->experiment ? token_bind(&expr->graph, expr->experiment, token)
                                                 : graph_leaf(&expr->graph, OP_UNKNOWN, 0);
    binding->is_bound[token] = true;
    return binding->nodes[token];
}

struct expr *expr_create(const struct experiment *experiment, const struct formula *const *formulas,
                         size_t count) {
    struct expr *expr = NEW(struct expr);
    expr->experiment = experiment;
    struct binding binding = {.expr = expr};
    for (size_t i = 0; i < count; i++) {
        const struct graph *graph = &formulas[i]->graph;
        node_id root =
            graph_copy(&expr->graph, graph, (node_id)graph->nodes.count - 1, bind_once, &binding);
        ARRAY_PUSH(&expr->outputs, (struct output){root, formula_shape(formulas[i])});
    }
    return expr;
}

void expr_destroy(struct expr *expr) {
    if (!expr)
        return;
    graph_deinit(&expr->graph);
    ARRAY_FREE(&expr->outputs);
    free(expr);
}

struct shape expr_shape(const struct expr *expr, size_t output) {
    return expr->outputs.items[output].shape;
}
