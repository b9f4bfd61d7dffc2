// Private to diagnose/: stacks that share their innermost frames in the user's code.
#pragma once

#include "diagnose/survey.h"

struct stack_group {
    number_list stacks; // the costliest first
    uint64_t cost;
};

typedef ARRAY(struct stack_group) stack_groups;

void stack_groups_deinit(stack_groups *groups);

// Groups the clause's events by so many frames of the user's own. The costliest group comes first.
// Stacks with no such frame are left out.
MUST_CHECK struct error *group_stacks(const struct survey *survey, const char *clause,
                                      const char *metric, size_t depth, stack_groups *groups);

// `TOKEN IN (...)`, or FALSE for no values. The caller frees it.
char *among_clause(const char *token, const number_list *values);
// Appends the token's known values in the clause's events, the costliest first.
MUST_CHECK struct error *costliest_values(const struct survey *survey, const char *clause,
                                          const char *token, const char *metric, size_t limit,
                                          number_list *values);
