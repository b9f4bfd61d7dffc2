#include "grammar/parse.h"

#include "grammar/lines.h"
#include "grammar/parsing.h"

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
