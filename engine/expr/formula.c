// What can be asked of a finished formula. lower.c makes them.
#include "expr/formula.h"

#include "expr/bounds.h"
#include "expr/graph.h"

static node_id root_of(const struct formula *formula) {
    return (node_id)formula->graph.nodes.count - 1;
}

struct formula *formula_extract(const struct graph *graph, node_id root, size_t expanded) {
    struct formula *formula = NEW(struct formula);
    graph_copy(&formula->graph, graph, root, NULL, NULL);
    map_deinit(&formula->graph.index);
    formula->expanded = expanded;
    return formula;
}

struct formula *formula_as_key(const struct formula *formula) {
    CLEANUP(graph_deinit) struct graph graph = {0};
    node_id value = graph_copy(&graph, &formula->graph, root_of(formula), NULL, NULL);
    return formula_extract(&graph, graph_unary(&graph, OP_KEY, value), formula->expanded);
}

struct formula *formula_excluding(enum token_id token, number_list *values) {
    ARRAY_SORT(values, compare_numbers);
    uint64_t *pairs = allocate(2 * values->count, sizeof *pairs);
    for (size_t i = 0; i < 2 * values->count; i++)
        pairs[i] = values->items[i / 2];
    CLEANUP(lookup_cleanup) struct lookup *listed = lookup_create(pairs, NULL, 2 * values->count);
    CLEANUP(graph_deinit) struct graph graph = {0};
    node_id value = graph_leaf(&graph, OP_TOKEN, token);
    node_id is_known = graph_unary(&graph, OP_KNOWN, value);
    node_id is_listed =
        graph_binary(&graph, OP_BOTH, is_known, graph_lookup(&graph, OP_MEMBER, value, listed));
    return formula_extract(&graph, graph_with(&graph, OP_EQUAL, is_listed, 0), 0);
}

void formula_destroy(struct formula *formula) {
    if (formula)
        graph_deinit(&formula->graph);
    free(formula);
}

size_t formula_bytes(const struct formula *formula) {
    size_t bytes = formula->graph.nodes.capacity * sizeof(struct node);
    ARRAY_EACH(node, &formula->graph.nodes)
        if (node->lookup)
            bytes += node->lookup->count * (node->lookup->numbers ? sizeof(uint64_t) : 1);
    return bytes;
}

static bool is_no_key(const struct node *node) {
    return node->op == OP_UNKNOWN || (node->op == OP_CONSTANT && node->value == UINT64_MAX);
}

// Steps from a node to the operand that it divides or guards; NULL when it does neither.
static const struct node *step_inward(const struct graph *graph, const struct node *node,
                                      bool *is_key, struct shape *shape) {
    const struct node *first = graph_node(graph, node->operands[0]);
    const struct node *second = graph_node(graph, node->operands[1]);
    if (node->op == OP_KEY)
        return *is_key = true, first;
    if (node->op == OP_CHOOSE && *is_key) {
        const struct node *third = graph_node(graph, node->operands[2]);
        shape->is_guarded = true;
        return is_no_key(third) ? second : is_no_key(second) ? third : NULL;
    }
    bool shifts = node->op == OP_SHIFT_RIGHT && second->value < 64;
    if ((!shifts && node->op != OP_DIVIDE) || second->op != OP_CONSTANT)
        return NULL;
    *is_key = false;
    uint64_t divisor = shifts ? UINT64_C(1) << second->value : second->value;
    return __builtin_mul_overflow(shape->divisor, divisor, &shape->divisor) ? NULL : first;
}

static bool is_hex_token(const struct token *token) {
    return token->meaning == MEANS_VIRTUAL || token->meaning == MEANS_PHYSICAL ||
           token->meaning == MEANS_CODE || token->meaning == MEANS_BITS;
}

// Whether an address flows into the value, rather than only into a test.
static bool is_hex(const struct formula *formula) {
    AUTO_FREE bool *hex = allocate(formula->graph.nodes.count, sizeof *hex);
    for (node_id id = 0; id <= root_of(formula); id++) {
        const struct node *node = graph_node(&formula->graph, id);
        hex[id] = node->op == OP_TOKEN && is_hex_token(&tokens[node->value]);
        if (node->range.max > 1 && node->op != OP_POPCOUNT)
            for (int i = node->op == OP_CHOOSE; i < operand_count(node->op); i++)
                hex[id] |= hex[node->operands[i]];
    }
    return hex[root_of(formula)];
}

struct shape formula_shape(const struct formula *formula) {
    struct shape shape = {.divisor = 1, .is_hex = is_hex(formula)};
    ARRAY_EACH(node, &formula->graph.nodes)
        if (node->op == OP_TOKEN)
            shape.uses[node->value] = true;

    const struct node *node = graph_node(&formula->graph, root_of(formula));
    for (bool is_key = true; node && node->op != OP_TOKEN;)
        node = step_inward(&formula->graph, node, &is_key, &shape);
    shape.token = node ? &tokens[node->value] : NULL;
    shape.divisor = node ? shape.divisor : 0;
    shape.is_guarded &= node != NULL;
    return shape;
}

bool formula_evaluate(const struct formula *formula, const struct token_values *given,
                      uint64_t *value) {
    AUTO_FREE struct range *results = allocate(formula->graph.nodes.count, sizeof *results);
    for (node_id id = 0; id <= root_of(formula); id++) {
        const struct node *node = graph_node(&formula->graph, id);
        struct range operands[3] = {0};
        for (int i = 0; i < operand_count(node->op); i++)
            operands[i] = results[node->operands[i]];
        results[id] = node->op != OP_TOKEN        ? range_of(node, operands)
                      : given->known[node->value] ? range_exactly(given->values[node->value])
                                                  : RANGE_UNKNOWN;
    }
    *value = results[root_of(formula)].min;
    return results[root_of(formula)].may_be_known;
}
