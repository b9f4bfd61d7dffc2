// The two sides of IN, SOME IN and ORDERED IN. Private to expr/.
#pragma once

#include "expr/lowering.h"

struct member {
    struct span span;
    const struct lookup *matches; // FNAME or DNAME; else the values from `low` to `high`
    node_id low, high;
    enum catalog_table table; // whose ids `matches` has
};

struct set {
    struct span span;
    const struct token *stack; // STACK, STACKL or STACKI; else the members, as written
    ARRAY(struct member) members;
};

bool member_is_constant(const struct graph *graph, const struct member *member);
// The constant members' values as sorted pairs of first and last, none of which touch.
void set_pairs(const struct graph *graph, const struct member *members, size_t count,
               number_list *pairs);
