// Hands the filtered events to a caller in batches, as the values of expressions. For questions
// that are not a group-by: export, SQL, timelines, findings.
#pragma once

#include "query/analysis.h"

enum {
    SCAN_COLUMNS_LIMIT = 512
};

struct scan_request {
    const char *filter;         // NULL or "" keeps every event
    const char *const *columns; // expressions or objects
    size_t column_count;
};

struct scan_column {
    const uint64_t *values; // 0 where unknown
    const uint8_t *known;   // never NULL
};

struct scan_batch { // valid until the next one
    size_t rows;
    const struct scan_column *columns;
};

// One batch after another, in the order of the files and of their chunks.
struct scan;

MUST_CHECK struct error *scan_open(struct analysis *analysis, const struct scan_request *request,
                                   struct scan **out);
MUST_CHECK struct error *scan_next(struct scan *scan, struct scan_batch *batch); // 0 rows: the end
struct shape scan_shape(const struct scan *scan, size_t column);
void scan_destroy(struct scan *scan);
DEFINE_CLEANUP(scan)

// On all cores, in no order. `worker` is below analysis_worker_count(); no two calls share it at
// once.
typedef struct error *scan_visitor(void *context, unsigned worker, const struct scan_batch *batch);

MUST_CHECK struct error *scan_parallel(struct analysis *analysis,
                                       const struct scan_request *request, scan_visitor *visit,
                                       void *context);
