// What the views of code share: the cost of each stack, and functions by name.
#pragma once

#include "query/query.h"
#include "views/stack_frames.h"

enum {
    VIEW_METRICS_LIMIT = 6
};

struct cost {
    union metric_value of[VIEW_METRICS_LIMIT];
};

// A bare table with additive metrics only. `asked` gives the filter and, optionally, the metrics;
// `suited` lists the defaults, of which those are kept that have some cost. The first one leads.
MUST_CHECK struct error *additive_table(struct analysis *analysis, const struct query *asked,
                                        struct query grouping, const char *suited,
                                        struct table *table);
// The same by STACK_ID, with a note on what has no stack.
MUST_CHECK struct error *stack_costs(struct analysis *analysis, const struct query *asked,
                                     struct table *stacks);

bool row_has_cost(const struct table *table, size_t row);
void cost_add(struct cost *sum, const struct table *table, size_t row);
int cost_compare(const struct cost *left, const struct cost *right); // the costlier first

struct function_set {
    bool *has; // by function id
    char *name;
};

// The functions of a name, in any module; a C++ name may leave out its scope and parameters. `#N`
// is the function whose key is N.
MUST_CHECK struct error *function_set_init(struct function_set *set, const struct catalog *catalog,
                                           const char *name);
void function_set_deinit(struct function_set *set);
