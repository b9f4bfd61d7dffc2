// Warnings where C's precedence surprises.
#include "grammar/syntax.h"

enum {
    WARNINGS_LIMIT = 5 // for one expression
};

static bool is_ordering(enum syntax_kind kind) {
    return kind == SYNTAX_LESS || kind == SYNTAX_AT_MOST || kind == SYNTAX_GREATER ||
           kind == SYNTAX_AT_LEAST;
}

static bool is_comparison(enum syntax_kind kind) {
    return is_ordering(kind) || kind == SYNTAX_EQUAL || kind == SYNTAX_UNEQUAL ||
           kind == SYNTAX_IN || kind == SYNTAX_SOME_IN || kind == SYNTAX_ORDERED_IN;
}

static bool surprises(enum syntax_kind outer, enum syntax_kind inner, bool on_the_right) {
    if (outer == SYNTAX_BIT_AND && inner == SYNTAX_SHIFT_RIGHT)
        return on_the_right; // PADDR&0xc0>>6, but not the usual PADDR>>6&3
    if (outer == SYNTAX_BIT_AND || outer == SYNTAX_BIT_XOR || outer == SYNTAX_BIT_OR)
        return is_comparison(inner);
    if (outer == SYNTAX_SHIFT_LEFT || outer == SYNTAX_SHIFT_RIGHT)
        return inner == SYNTAX_ADD || inner == SYNTAX_SUBTRACT;
    if (is_ordering(outer) && is_ordering(inner))
        return true;
    return is_comparison(outer) && inner == SYNTAX_NOT && !on_the_right;
}

void syntax_warn(const struct syntax *syntax, string_list *warnings) {
    size_t given = 0;
    ARRAY_EACH(outer, &syntax->nodes) {
        for (int side = 0; side < 2 && outer->operands[side] != NO_SYNTAX; side++) {
            const struct syntax_node *inner = &syntax->nodes.items[outer->operands[side]];
            if (inner->parenthesized || !surprises(outer->kind, inner->kind, side))
                continue;
            if (given++ == WARNINGS_LIMIT)
                return;
            AUTO_FREE char *first = source_copy(syntax->source, inner->mark);
            AUTO_FREE char *second = source_copy(syntax->source, outer->mark);
            ARRAY_PUSH(warnings,
                       source_message(syntax->source, inner->span,
                                      "'%s' binds tighter than '%s', so this part is computed "
                                      "first; add parentheses to say what you mean",
                                      first, second));
        }
    }
}
