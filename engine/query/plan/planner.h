// Makes a query's plan.
#pragma once

#include "query/plan/plan.h"

// `plan` must be zeroed, and deinitialised after a failure too. `metrics` is a list of names, or
// NULL for the defaults.
MUST_CHECK struct error *plan_init(struct plan *plan, struct analysis *analysis,
                                   const struct query *query, const char *metrics);
