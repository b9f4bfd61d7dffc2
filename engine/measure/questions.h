// What comparisons ask of one recorded run.
#pragma once

#include "query/analysis.h"
#include "query/query.h"

MUST_CHECK struct error *open_run(const char *path, struct analysis **analysis);

// Groups by expressions, which no rc file can redefine. `keys` ends with NULL.
MUST_CHECK struct error *ask_run(struct analysis *analysis, const char *filter,
                                 const char *const *keys, const char *metrics, struct table *table);
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

// The name of a stack's innermost function that is the program's own, and was not inlined.
const char *own_function(const struct catalog *catalog, uint64_t stack);
