// Syntax tree to formula: names, types, operators and functions.
#include "expr/lower.h"

#include "expr/membership.h"
#include "expr/pattern.h"

#include <string.h>
#include <strings.h>

enum {
    SCRATCH_NODES_LIMIT = 8 * FORMULA_NODES_LIMIT // before the unused ones are dropped
};

static node_id use_object(struct lowering *lowering, const struct formula *object) {
    bool added;
    struct map_entry *entry = map_insert(&lowering->copied, (uintptr_t)object, 0, &added);
    if (added)
        entry->number = graph_copy(&lowering->graph, &object->graph,
                                   (node_id)object->graph.nodes.count - 1, NULL, NULL);
    lowering->expanded += object->expanded;
    return (node_id)entry->number;
}

static struct error *unknown_name(struct lowering *lowering, struct span span, const char *name) {
    struct nearest nearest = {.word = name};
    lowering->scope->offer_objects(lowering->scope->context, &nearest);
    for (const struct token *token = tokens; token < tokens + TOKEN_COUNT; token++) {
        nearest_offer(&nearest, token->name);
        for (size_t i = 0; i < token->name_count; i++)
            nearest_offer(&nearest, token->names[i].constant);
    }
    const struct token *token = nearest.best ? token_find(nearest.best) : NULL;
    if (token && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
        nearest.best = token->name; // VADDR rather than Vaddr
    if (nearest.best)
        return LOWERING_ERROR(lowering, span, "unknown object or token '%.80s'; did you mean %s?",
                              name, nearest.best);
    return LOWERING_ERROR(lowering, span,
                          "unknown object or token '%.80s'; `mobj objects --tokens` and "
                          "`mobj objects` list them",
                          name);
}

static struct error *lower_name(struct lowering *lowering, const struct syntax_node *node,
                                struct term *term) {
    AUTO_FREE char *name = source_copy(lowering->syntax->source, node->mark);
    const struct token *token = token_find(name);
    const struct formula *object;
    uint64_t constant;
    if (token && token->meaning == MEANS_SET)
        *term = (struct term){.type = TERM_STACK, .token = token};
    else if (token)
        term->node = graph_leaf(&lowering->graph, OP_TOKEN, token_id_of(token));
    else if (constant_find(name, &constant))
        term->node = graph_constant(&lowering->graph, constant);
    else if ((object = lowering->scope->find_object(lowering->scope->context, name)))
        term->node = use_object(lowering, object);
    else
        return unknown_name(lowering, node->mark, name);
    return NULL;
}

static const char *name_in(const struct catalog *catalog, enum catalog_table table, uint64_t id) {
    if (table == TABLE_SYSCALLS)
        return catalog_syscall(catalog, id)->name;
    return table == TABLE_FUNCTIONS ? catalog_function(catalog, id)->name
                                    : catalog_variable(catalog, id)->name;
}

static struct error *lower_matches(struct lowering *lowering, uint32_t argument,
                                   enum catalog_table table, const char *noun, struct term *term) {
    const struct syntax_node *string = syntax_at(lowering, argument);
    if (string->kind != SYNTAX_STRING)
        return LOWERING_ERROR(lowering, string->span, "expected a regular expression in quotes");
    TRY(lower_count_search(lowering, string->span));
    AUTO_FREE char *text = source_copy(lowering->syntax->source, string->mark);
    CLEANUP(pattern_cleanup) struct pattern *pattern = NULL;
    CLEANUP(error_cleanup) struct error *error = pattern_create(text, &pattern);
    if (error)
        return LOWERING_ERROR(lowering, string->span, "%s", error->message);

    const struct catalog *catalog = lowering->scope->catalog;
    size_t count = catalog ? catalog_last_id(catalog, table) + 1 : 1;
    uint8_t *truths = allocate(count, 1);
    for (uint64_t id = 1; id < count; id++)
        truths[id] = pattern_matches(pattern, name_in(catalog, table, id));
    *term = (struct term){
        .type = TERM_MATCHES, .matches = lookup_create(NULL, truths, count), .table = table};
    if (catalog && !term->matches->range.max)
        ARRAY_PUSH(
            lowering->scope->warnings,
            source_message(
                lowering->syntax->source, string->span,
                "no sampled %s has such a name; the whole name must match, so try .* around it",
                noun));
    return NULL;
}

static struct error *call_fname(struct lowering *lowering, const uint32_t *arguments,
                                struct term *term) {
    return lower_matches(lowering, arguments[0], TABLE_FUNCTIONS, "function", term);
}

static struct error *call_dname(struct lowering *lowering, const uint32_t *arguments,
                                struct term *term) {
    return lower_matches(lowering, arguments[0], TABLE_VARIABLES, "data object", term);
}

static struct error *call_sysname(struct lowering *lowering, const uint32_t *arguments,
                                  struct term *term) {
    return lower_matches(lowering, arguments[0], TABLE_SYSCALLS, "system call", term);
}

static struct error *call_known(struct lowering *lowering, const uint32_t *arguments,
                                struct term *term) {
    struct graph *graph = &lowering->graph;
    if (lowering->terms[arguments[0]].type == TERM_STACK)
        term->node = graph_leaf(graph, OP_TOKEN, TOKEN_STACK_ID);
    else
        TRY(lower_value(lowering, arguments[0], &term->node));
    term->node = graph_unary(graph, OP_KNOWN, graph_unary(graph, OP_KEY, term->node));
    return NULL;
}

static struct error *call_popcount(struct lowering *lowering, const uint32_t *arguments,
                                   struct term *term) {
    TRY(lower_value(lowering, arguments[0], &term->node));
    term->node = graph_unary(&lowering->graph, OP_POPCOUNT, term->node);
    return NULL;
}

static struct error *call_parity(struct lowering *lowering, const uint32_t *arguments,
                                 struct term *term) {
    TRY(call_popcount(lowering, arguments, term));
    term->node = graph_with(&lowering->graph, OP_AND, term->node, 1);
    return NULL;
}

static struct error *call_bits(struct lowering *lowering, const uint32_t *arguments,
                               struct term *term) {
    struct graph *graph = &lowering->graph;
    node_id value, high, low;
    TRY(lower_value(lowering, arguments[0], &value));
    TRY(lower_value(lowering, arguments[1], &high));
    TRY(lower_value(lowering, arguments[2], &low));
    node_id is_valid = graph_binary(graph, OP_AT_MOST, low, high);
    is_valid = graph_binary(graph, OP_BOTH, is_valid, graph_with(graph, OP_LESS, high, 64));
    uint64_t valid;
    if (graph_is_constant(graph, is_valid, &valid) && !valid)
        return LOWERING_ERROR(lowering, syntax_at(lowering, arguments[1])->span,
                              "BITS(x,hi,lo) needs 63 >= hi >= lo");
    node_id span = graph_binary(graph, OP_SUBTRACT, high, low);
    node_id past = graph_binary(graph, OP_SHIFT_LEFT, graph_constant(graph, 2), span);
    node_id mask = graph_with(graph, OP_SUBTRACT, past, 1);
    node_id bits =
        graph_binary(graph, OP_AND, graph_binary(graph, OP_SHIFT_RIGHT, value, low), mask);
    term->node = graph_choose(graph, is_valid, bits, graph_leaf(graph, OP_UNKNOWN, 0));
    return NULL;
}

static struct error *call_object(struct lowering *lowering, const uint32_t *arguments,
                                 struct term *term) {
    const struct syntax_node *argument = syntax_at(lowering, arguments[0]);
    AUTO_FREE char *name = source_copy(lowering->syntax->source, argument->mark);
    const struct formula *object = lowering->scope->find_object(lowering->scope->context, name);
    if (argument->kind != SYNTAX_NAME || !object)
        return LOWERING_ERROR(lowering, argument->span,
                              "expected an object's name; `mobj objects` lists them");
    term->node = use_object(lowering, object);
    return NULL;
}

static const struct function {
    const char *name, *parameters;
    size_t arity;
    struct error *(*lower)(struct lowering *lowering, const uint32_t *arguments, struct term *term);
} functions[] = {
    {"FNAME", "\"regex\"", 1, call_fname}, {"DNAME", "\"regex\"", 1, call_dname},
    {"KNOWN", "x", 1, call_known},         {"BITS", "x,hi,lo", 3, call_bits},
    {"PARITY", "x", 1, call_parity},       {"POPCOUNT", "x", 1, call_popcount},
    {"OBJECT", "name", 1, call_object},    {"SYSNAME", "\"regex\"", 1, call_sysname},
};

static struct error *call(struct lowering *lowering, const struct function *function,
                          const struct syntax_node *node, struct term *term) {
    uint32_t arguments[3], next = node->operands[0];
    size_t count = 0;
    for (; next != NO_SYNTAX && count < function->arity; next = syntax_at(lowering, next)->next)
        arguments[count++] = next;
    if (next != NO_SYNTAX || count < function->arity)
        return LOWERING_ERROR(lowering, node->span, "wrong number of arguments; write %s(%s)",
                              function->name, function->parameters);
    return function->lower(lowering, arguments, term);
}

static struct error *lower_call(struct lowering *lowering, const struct syntax_node *node,
                                struct term *term) {
    AUTO_FREE char *name = source_copy(lowering->syntax->source, node->mark);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!strcasecmp(name, functions[i].name))
            return call(lowering, &functions[i], node, term);
    struct nearest nearest = {.word = name};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        nearest_offer(&nearest, functions[i].name);
    if (nearest.best)
        return LOWERING_ERROR(lowering, node->mark, "unknown function '%.80s'; did you mean %s?",
                              name, nearest.best);
    return LOWERING_ERROR(lowering, node->mark,
                          "unknown function '%.80s'; is an operator missing after it?", name);
}

static const enum op binary_ops[SYNTAX_KIND_COUNT] = {
    [SYNTAX_MULTIPLY] = OP_MULTIPLY,
    [SYNTAX_DIVIDE] = OP_DIVIDE,
    [SYNTAX_REMAINDER] = OP_REMAINDER,
    [SYNTAX_ADD] = OP_ADD,
    [SYNTAX_SUBTRACT] = OP_SUBTRACT,
    [SYNTAX_SHIFT_LEFT] = OP_SHIFT_LEFT,
    [SYNTAX_SHIFT_RIGHT] = OP_SHIFT_RIGHT,
    [SYNTAX_LESS] = OP_LESS,
    [SYNTAX_AT_MOST] = OP_AT_MOST,
    [SYNTAX_GREATER] = OP_GREATER,
    [SYNTAX_AT_LEAST] = OP_AT_LEAST,
    [SYNTAX_EQUAL] = OP_EQUAL,
    [SYNTAX_UNEQUAL] = OP_UNEQUAL,
    [SYNTAX_BIT_AND] = OP_AND,
    [SYNTAX_BIT_XOR] = OP_XOR,
    [SYNTAX_BIT_OR] = OP_OR,
    [SYNTAX_AND] = OP_BOTH,
    [SYNTAX_OR] = OP_EITHER,
};

static node_id apply(struct graph *graph, enum syntax_kind kind, const node_id operands[3]) {
    switch (kind) {
    case SYNTAX_CHOICE:
        return graph_choose(graph, operands[0], operands[1], operands[2]);
    case SYNTAX_NEGATE:
        return graph_binary(graph, OP_SUBTRACT, graph_constant(graph, 0), operands[0]);
    case SYNTAX_PLUS:
        return operands[0];
    case SYNTAX_NOT:
        return graph_with(graph, OP_EQUAL, operands[0], 0);
    case SYNTAX_COMPLEMENT:
        return graph_with(graph, OP_XOR, operands[0], UINT64_MAX);
    default:
        return graph_binary(graph, binary_ops[kind], operands[0], operands[1]);
    }
}

static struct error *lower_node(struct lowering *lowering, const struct syntax_node *node,
                                struct term *term) {
    switch (node->kind) {
    case SYNTAX_NUMBER:
        term->node = graph_constant(&lowering->graph, node->number);
        return NULL;
    case SYNTAX_STRING:
    case SYNTAX_LIST:
    case SYNTAX_RANGE:
        term->type = TERM_SYNTAX;
        return NULL;
    case SYNTAX_NAME:
        return lower_name(lowering, node, term);
    case SYNTAX_CALL:
        return lower_call(lowering, node, term);
    case SYNTAX_IN:
    case SYNTAX_SOME_IN:
    case SYNTAX_ORDERED_IN:
        return lower_membership(lowering, node, &term->node);
    default:
        break;
    }
    node_id operands[3] = {0};
    for (int i = 0; i < 3 && node->operands[i] != NO_SYNTAX; i++)
        TRY(lower_value(lowering, node->operands[i], &operands[i]));
    term->node = apply(&lowering->graph, node->kind, operands);
    return NULL;
}

static struct error *too_many_operations(struct lowering *lowering, struct span span) {
    return LOWERING_ERROR(lowering, span,
                          "the expression passes the limit of %d distinct operations; "
                          "use IN for a long list of values",
                          FORMULA_NODES_LIMIT);
}

static void lowering_deinit(struct lowering *lowering) {
    for (size_t i = 0; i < lowering->syntax->nodes.count; i++)
        lookup_destroy(lowering->terms[i].matches);
    free(lowering->terms);
    graph_deinit(&lowering->graph);
    map_deinit(&lowering->copied);
}

struct error *formula_create(const struct syntax *syntax, const struct formula_scope *scope,
                             struct formula **out) {
    uint32_t count = (uint32_t)syntax->nodes.count;
    CLEANUP(lowering_deinit)
    struct lowering lowering = {.syntax = syntax,
                                .scope = scope,
                                .terms = allocate(count, sizeof(struct term)),
                                .expanded = count};
    for (uint32_t i = 0; i < count; i++) {
        const struct syntax_node *node = syntax_at(&lowering, i);
        TRY(lower_node(&lowering, node, &lowering.terms[i]));
        if (lowering.expanded > FORMULA_EXPANDED_LIMIT)
            return LOWERING_ERROR(&lowering, node->span,
                                  "with its objects written out, the expression "
                                  "passes the limit of %d operations",
                                  FORMULA_EXPANDED_LIMIT);
        if (lowering.graph.nodes.count > SCRATCH_NODES_LIMIT)
            return too_many_operations(&lowering, node->mark);
    }
    node_id root;
    TRY(lower_value(&lowering, count - 1, &root));
    CLEANUP(formula_cleanup)
    struct formula *formula = formula_extract(&lowering.graph, root, lowering.expanded);
    if (formula->graph.nodes.count > FORMULA_NODES_LIMIT)
        return too_many_operations(&lowering, syntax_at(&lowering, count - 1)->span);
    syntax_warn(syntax, scope->warnings);
    *out = TAKE(formula);
    return NULL;
}
