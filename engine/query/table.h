// The answer to a query.
#pragma once

#include "labels/labels.h"
#include "query/request.h"

struct key {
    uint64_t value;
    bool known;
};

enum metric_form {
    METRIC_ADDITIVE,  // rows sum to the total
    METRIC_INCLUSIVE, // a share of the total, but rows overlap
    METRIC_DISTINCT,
    METRIC_MAXIMUM,
    METRIC_RATIO,
};

extern const char *const metric_form_names[];

union metric_value {
    uint64_t count;
    double ratio; // METRIC_RATIO; NaN where the divisor is 0
};

struct metric_description {
    const char *name, *unit, *meaning;
    bool recorded;
};

struct table_metric {
    char *name;
    const char *unit; // "ns", "cycles", "samples", or "" for a plain count or a ratio
    enum metric_form form;
    bool recorded; // when false, show "not recorded" or null, never the values
    union metric_value total;
};

struct table_object {
    char *name;       // in its defined case, or the expression as given
    char *expression; // what it stands for; "" for an object of the program
    char *term;       // what stands for its key in a filter
    enum key_style style;
};

struct table_row {
    struct key *keys;           // one for each object
    char **labels;              // printable text or NULL, for each object; NULL in a bare table
    union metric_value *values; // one for each metric
};

struct table {
    struct table_object objects[QUERY_KEYS_LIMIT];
    size_t object_count;
    struct table_metric metrics[QUERY_METRICS_LIMIT];
    size_t metric_count;
    size_t lead_metric; // the one that bars and "the top row" go by
    bool sorted_by_key; // by name or in time order, and not by the lead metric
    bool is_reversed;   // by the query, by a leading - in its sort, or by dsort
    char *filter;       // "" for none
    uint64_t groups;    // before offset and limit
    struct table_row *rows;
    size_t row_count;
    // Printable lines for under the table: why there is an <Unknown> row and what would fix it, the
    // resampled share, mixed address spaces, an incomplete file.
    string_list notes;
};

void table_deinit(struct table *table); // accepts a zeroed one
#define AUTO_TABLE CLEANUP(table_deinit)

// A key as JSON and filters spell it: decimal or 0x by the object's style, or <Unknown>.
struct shown table_key_text(const struct table *table, size_t row, size_t object);
// The filter clause that selects a row, such as `VA_Line == 0x10108` or `!KNOWN(VA_Line)`.
char *table_row_clause(const struct table *table, size_t row);
