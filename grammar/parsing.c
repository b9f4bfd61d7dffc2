#include "grammar/parsing.h"

void parsing_fail(struct parsing *parsing, struct span span, const char *format, ...) {
    if (parsing->error)
        return;
    AUTO_FREE char *message = FORMATTED(format);
    parsing->error = source_error(parsing->syntax->source, span, "%s", message);
}

uint32_t parsing_operator(struct parsing *parsing, enum syntax_kind kind, struct span span,
                          struct span mark, uint32_t first, uint32_t second, uint32_t third) {
    struct syntax_node node = {.kind = kind,
                               .span = span,
                               .mark = mark,
                               .operands = {first, second, third},
                               .next = NO_SYNTAX};
    ARRAY_PUSH(&parsing->syntax->nodes, node);
    return (uint32_t)parsing->syntax->nodes.count - 1;
}

uint32_t parsing_leaf(struct parsing *parsing, enum syntax_kind kind, struct span span,
                      struct span mark, uint64_t number) {
    uint32_t leaf = parsing_operator(parsing, kind, span, mark, NO_SYNTAX, NO_SYNTAX, NO_SYNTAX);
    parsing->syntax->nodes.items[leaf].number = number;
    return leaf;
}

uint32_t parsing_group(struct parsing *parsing, struct span span, struct chain members) {
    struct syntax_node *first = &parsing->syntax->nodes.items[members.first];
    if (members.first != members.last || first->kind == SYNTAX_RANGE)
        return parsing_operator(parsing, SYNTAX_LIST, span, span, members.first, NO_SYNTAX,
                                NO_SYNTAX);
    first->parenthesized = true;
    return members.first;
}

struct chain parsing_append(struct parsing *parsing, struct chain chain, uint32_t node) {
    parsing->syntax->nodes.items[chain.last].next = node;
    return (struct chain){chain.first, node};
}
