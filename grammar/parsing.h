// What the lexer, the parser and their helpers share during one parse. Private to grammar/.
#pragma once

#include "grammar/syntax.h"

enum parse_goal {
    GOAL_EXPRESSION,
    GOAL_DEFINITION
};

struct parsing {
    enum parse_goal goal;
    struct syntax *syntax;
    struct definition *definition; // for GOAL_DEFINITION
    struct span whole;
    uint32_t position;
    bool started;
    size_t depth;
    struct span opened[NESTING_LIMIT];
    struct error *error; // the first
};

struct chain { // of arguments or members
    uint32_t first, last;
};

// Runs the lexer and the parser over `whole`, and sets `error` on failure.
void parsing_run(struct parsing *parsing);
void parsing_fail(struct parsing *parsing, struct span span, const char *format, ...)
    PRINTF_LIKE(3, 4);

// Each returns the index of its node.
uint32_t parsing_leaf(struct parsing *parsing, enum syntax_kind kind, struct span span,
                      struct span mark, uint64_t number);
uint32_t parsing_operator(struct parsing *parsing, enum syntax_kind kind, struct span span,
                          struct span mark, uint32_t first, uint32_t second, uint32_t third);
// `(members)`: a list, or its one member when that is no range.
uint32_t parsing_group(struct parsing *parsing, struct span span, struct chain members);
struct chain parsing_append(struct parsing *parsing, struct chain chain, uint32_t node);

// Reads a number or a duration. Returns NULL, or what is wrong with it.
const char *literal_read(const char *text, uint64_t *value);
