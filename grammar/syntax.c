#include "grammar/lines.h"
#include "grammar/parsing.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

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

static struct error *parse(const struct source *source, struct span span, struct syntax *syntax,
                           struct definition *definition) {
    if (span.end - span.start > LINE_LIMIT)
        return source_error(source, (struct span){span.start, span.start},
                            "the expression is longer than the limit of %d bytes", LINE_LIMIT);
    syntax->source = source;
    struct parsing parsing = {.goal = definition ? GOAL_DEFINITION : GOAL_EXPRESSION,
                              .syntax = syntax,
                              .definition = definition,
                              .whole = span};
    parsing_run(&parsing);
    return parsing.error;
}

struct error *syntax_parse(const struct source *source, struct span span, struct syntax *syntax) {
    return parse(source, span, syntax, NULL);
}

struct error *definition_parse(const struct source *source, struct span span,
                               struct definition *definition) {
    TRY(parse(source, span, &definition->syntax, definition));
    bool was_quoted = !definition->syntax.nodes.count;
    return was_quoted ? syntax_parse(source, definition->expression, &definition->syntax) : NULL;
}

void syntax_deinit(struct syntax *syntax) {
    ARRAY_FREE(&syntax->nodes);
}

void definition_deinit(struct definition *definition) {
    syntax_deinit(&definition->syntax);
}

bool is_name(const char *text) {
    static const char *const keywords[] = {"and",  "or",      "not",  "in",
                                           "some", "ordered", "true", "false"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcasecmp(text, keywords[i]))
            return false;
    for (const char *at = text; *at; at++)
        if (!isascii(*at) || !(isalnum((unsigned char)*at) || *at == '_'))
            return false;
    return *text && !isdigit((unsigned char)*text);
}
