// What a table is asked for with.
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

enum {
    QUERY_KEYS_LIMIT = 8,
    QUERY_METRICS_LIMIT = 32
};

struct query {
    const char *filter; // an expression; NULL or "" keeps every event
    // Objects by name, or any expressions. With none, the table has only its totals.
    const char *by[QUERY_KEYS_LIMIT];
    size_t by_count;
    const char *metrics; // names parted by , or : ; NULL for the defaults that suit the objects
    const char *sort;    // a metric or "name"; NULL for the default. Ties sort by key
    bool reverse;
    size_t offset, limit; // of the sorted rows; a limit of 0 is all
    bool bare; // for callers that compute: no labels or empty buckets, and notes only on metrics
};

// Appends the items of a list such as `Vaddr,BITS(PADDR,7,6)`.
MUST_CHECK struct error *split_list(const char *list, string_list *items);
// The same into query->by. `storage` owns the pieces.
MUST_CHECK struct error *split_objects(const char *list, string_list *storage, struct query *query);
