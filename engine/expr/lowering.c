#include "expr/lowering.h"

struct error *lower_value(struct lowering *lowering, uint32_t index, node_id *value) {
    *value = lowering->terms[index].node;
    if (lowering->terms[index].type == TERM_VALUE)
        return NULL;
    const struct syntax_node *node = syntax_at(lowering, index);
    return LOWERING_ERROR(
        lowering, node->span, "%s",
        node->kind == SYNTAX_STRING
            ? "expected a value; quoted text goes only in FNAME(), DNAME() and SYSNAME()"
            : "this is a set, not a value; test it with IN, as in FNAME(\"main\") SOME IN STACK");
}

struct error *lower_count_search(struct lowering *lowering, struct span span) {
    if (++lowering->searches <= SEARCHES_LIMIT)
        return NULL;
    return LOWERING_ERROR(lowering, span,
                          "the limit is %d patterns and stack tests in one expression; "
                          "join patterns with |",
                          SEARCHES_LIMIT);
}
