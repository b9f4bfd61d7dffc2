// The same table from two runs, with its rows matched by name where they have one, since
// addresses and ids move from run to run, and else by key.
#pragma once

#include "query/query.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

struct compared_row {
    string_list names;                      // for each object: its label, or else its key
    union metric_value *values[SIDE_COUNT]; // one for each metric
    size_t rows[SIDE_COUNT];                // how many of that run's rows have these names
};

struct comparison {
    struct table tables[SIDE_COUNT]; // with the same objects and metrics
    ARRAY(struct compared_row) rows; // by the size of the lead metric's change, or by name
    string_list notes;               // about both; each table has its own
};

// Ignores the query's limit. Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *comparison_init(struct comparison *comparison,
                                         struct analysis *const analyses[SIDE_COUNT],
                                         struct query query);
void comparison_deinit(struct comparison *comparison);

// A NULL row is the totals. False where the metric was not recorded, or cannot be had for rows
// that were merged.
bool compared_value(const struct comparison *comparison, const struct compared_row *row,
                    enum side side, size_t metric, union metric_value *value);
