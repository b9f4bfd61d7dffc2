// Syntax trees of expressions and definitions. Names are only text here.
#pragma once

#include "base/array.h"
#include "grammar/source.h"

#include <stdbool.h>

enum {
    NESTING_LIMIT = 1000 // open parentheses
};

#define NO_SYNTAX UINT32_MAX

enum syntax_kind {
    SYNTAX_NUMBER,
    SYNTAX_NAME,
    SYNTAX_STRING, // `mark` is the text between its quotes
    SYNTAX_CALL,   // `mark` is the function's name; operands[0] is the first argument
    SYNTAX_LIST,   // operands[0] is the first member
    SYNTAX_RANGE,  // only as a member of a list
    SYNTAX_CHOICE, // ?:
    SYNTAX_NEGATE,
    SYNTAX_PLUS,
    SYNTAX_NOT,
    SYNTAX_COMPLEMENT,
    SYNTAX_MULTIPLY,
    SYNTAX_DIVIDE,
    SYNTAX_REMAINDER,
    SYNTAX_ADD,
    SYNTAX_SUBTRACT,
    SYNTAX_SHIFT_LEFT,
    SYNTAX_SHIFT_RIGHT,
    SYNTAX_LESS,
    SYNTAX_AT_MOST,
    SYNTAX_GREATER,
    SYNTAX_AT_LEAST,
    SYNTAX_EQUAL,
    SYNTAX_UNEQUAL,
    SYNTAX_IN,
    SYNTAX_SOME_IN,
    SYNTAX_ORDERED_IN,
    SYNTAX_BIT_AND,
    SYNTAX_BIT_XOR,
    SYNTAX_BIT_OR,
    SYNTAX_AND,
    SYNTAX_OR,
    SYNTAX_KIND_COUNT
};

struct syntax_node {
    enum syntax_kind kind;
    bool parenthesized;
    struct span span, mark; // the whole of it, and its operator or name
    uint32_t operands[3];
    uint32_t next; // the next argument or member, or NO_SYNTAX
    uint64_t number;
};

// Operands come before their operator and the root is last, so no reader needs recursion.
struct syntax {
    const struct source *source; // borrowed
    ARRAY(struct syntax_node) nodes;
};

struct definition {                                     // NAME EXPR ["summary" ["description"]]
    struct span name, expression, summary, description; // without their quotes
    struct syntax syntax;
};

void syntax_deinit(struct syntax *syntax);
void definition_deinit(struct definition *definition);

// Appends a warning for each place where C's precedence is seldom what the writer meant.
void syntax_warn(const struct syntax *syntax, string_list *warnings);

// Whether an expression would read the text as one name.
bool is_name(const char *text);
