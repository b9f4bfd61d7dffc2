// Two objects against each other: the costliest keys of each, and the cost of every pair.
#pragma once

#include "query/query.h"

struct matrix_cell {
    size_t row, column;
    union metric_value value; // of the first metric
};

struct matrix {
    struct table rows, columns;
    ARRAY(struct matrix_cell) cells; // those that have events
};

// The query has two objects, one metric, and as its limit the most keys on an axis. Deinitialise
// the zeroed result after a failure too.
MUST_CHECK struct error *matrix_init(struct matrix *matrix, struct analysis *analysis,
                                     struct query query);
void matrix_deinit(struct matrix *matrix);
