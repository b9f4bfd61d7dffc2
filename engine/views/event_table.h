// The events as a table with a row each: what a CSV export and an Arrow stream hold.
#pragma once

#include "labels/label_cache.h"
#include "query/run/scan.h"

struct event_table_request {
    const char *filter;
    // Tokens or expressions. NULL stands for all that `mobj import` needs to give the same numbers.
    const string_list *values;
    const string_list *objects; // each gives its key, and its label where it has labels
    const char *metrics;        // each gives cost_NAME; may be NULL
};

struct event_column {
    const char *heading;
    size_t source;             // among a batch's columns
    const struct token *token; // for a column that is one token, plain; else NULL
    struct labeler *labeler;   // for a column of labels; else NULL
    struct label_cache labels;
    bool is_by_space; // its labels depend on the event's address space
};

struct event_table {
    struct analysis *analysis;
    ARRAY(struct event_column) columns;
    string_list headings, expressions;
    size_t space_source;
    struct scan *scan; // gives the batches
};

// Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *event_table_init(struct event_table *table, struct analysis *analysis,
                                          const struct event_table_request *request);
void event_table_deinit(struct event_table *table);

// An event's place in column->labels, or NO_LABEL.
static inline size_t event_label(const struct event_table *table, struct event_column *column,
                                 const struct scan_batch *batch, size_t row) {
    const struct scan_column *keys = &batch->columns[column->source];
    if (!keys->known[row])
        return NO_LABEL;
    return label_cache_find(&column->labels, keys->values[row],
                            column->is_by_space ? batch->columns[table->space_source].values[row]
                                                : NO_SPACE);
}

// A heading that is taken, as `compare` sees it, gets underscores.
const char *add_unique_heading(string_list *headings, const char *heading,
                               int (*compare)(const char *, const char *));
