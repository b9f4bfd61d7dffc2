// The state of turning one syntax tree into a formula. Private to expr/.
#pragma once

#include "expr/graph.h"
#include "expr/scope.h"
#include "grammar/syntax.h"

enum {
    SEARCHES_LIMIT = 64 // FNAME, DNAME and tests of the stack, in one expression
};

enum term_type {
    TERM_VALUE,   // `node`
    TERM_STACK,   // STACK, STACKL or STACKI: `token`
    TERM_MATCHES, // FNAME or DNAME: `matches` has a truth for each id of `table`
    TERM_SYNTAX,  // a list, a range or a string, which its user reads from the tree
};

struct term { // what a node of the tree stands for
    enum term_type type;
    node_id node;
    const struct token *token;
    struct lookup *matches;
    enum catalog_table table;
};

struct lowering {
    const struct syntax *syntax;
    const struct formula_scope *scope;
    struct graph graph;
    struct term *terms;
    struct map copied; // the node of each object that was used
    size_t expanded, searches;
};

static inline const struct syntax_node *syntax_at(const struct lowering *lowering, uint32_t index) {
    return &lowering->syntax->nodes.items[index];
}

#define LOWERING_ERROR(lowering, span, ...)                                                        \
    source_error((lowering)->syntax->source, span, __VA_ARGS__)

// Fails when the term is a set.
MUST_CHECK struct error *lower_value(struct lowering *lowering, uint32_t index, node_id *value);
MUST_CHECK struct error *lower_count_search(struct lowering *lowering, struct span span);
