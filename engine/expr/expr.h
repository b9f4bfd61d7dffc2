// Formulas bound to an experiment's columns. An `expr` has one output for each formula; what they
// have in common is computed once. Threads may share it.
#pragma once

#include "expr/formula.h"
#include "store/experiment.h"

struct expr;

// The experiment must outlive the result; the formulas need not. NULL stands for no events.
struct expr *expr_create(const struct experiment *experiment, const struct formula *const *formulas,
                         size_t count);
void expr_destroy(struct expr *expr);
DEFINE_CLEANUP(expr)

struct shape expr_shape(const struct expr *expr, size_t output);
