#include "query/run/scan.h"

#include "query/groups/workers.h"
#include "query/objects/objects.h"
#include "query/run/selector.h"

#include <string.h>

struct lane { // one thread's
    struct selector selector;
    struct evaluator *evaluator;
    struct scan_column *columns;
};

struct scan {
    struct selection selection;
    struct expr *columns;
    size_t column_count;
    struct lane *lanes;
    unsigned lane_count;
    size_t next_chunk;
    scan_visitor *visit;
    void *context;
    uint8_t all_known[BATCH_ROWS];
};

struct error *scan_open(struct analysis *analysis, const struct scan_request *request,
                        struct scan **out) {
    if (request->column_count > SCAN_COLUMNS_LIMIT)
        return error_usage("at most %d columns can be read at once", SCAN_COLUMNS_LIMIT);
    CLEANUP(scan_cleanup) struct scan *scan = NEW(struct scan);
    memset(scan->all_known, 1, sizeof scan->all_known);
    TRY(selection_init(&scan->selection, analysis, request->filter));
    struct expr_request requests[SCAN_COLUMNS_LIMIT];
    for (size_t i = 0; i < request->column_count; i++)
        requests[i] = (struct expr_request){request->columns[i], ROLE_VALUE};
    scan->column_count = request->column_count;
    if (scan->column_count)
        TRY(objects_compile(analysis_objects(analysis), requests, scan->column_count,
                            &scan->columns));
    scan->lanes = allocate(analysis_worker_count(analysis), sizeof *scan->lanes);
    scan->lane_count = analysis_worker_count(analysis);
    *out = TAKE(scan);
    return NULL;
}

struct shape scan_shape(const struct scan *scan, size_t column) {
    return expr_shape(scan->columns, column);
}

void scan_destroy(struct scan *scan) {
    for (struct lane *lane = scan->lanes; lane && lane < scan->lanes + scan->lane_count; lane++) {
        evaluator_cleanup(&lane->evaluator);
        selector_deinit(&lane->selector);
        free(lane->columns);
    }
    free(scan->lanes);
    expr_cleanup(&scan->columns);
    selection_deinit(&scan->selection);
    free(scan);
}

static struct error *lane_seek(const struct scan *scan, struct lane *lane, size_t chunk) {
    if (!lane->columns) {
        selector_init(&lane->selector, &scan->selection);
        lane->columns = allocate(scan->column_count + 1, sizeof *lane->columns);
        if (scan->columns)
            lane->evaluator = evaluator_create(scan->columns, lane->selector.reader);
    }
    if (lane->evaluator)
        evaluator_seek(lane->evaluator, chunk);
    return selector_seek(&lane->selector, chunk);
}

// Gives 0 rows at the chunk's end.
static struct error *lane_next(const struct scan *scan, struct lane *lane, struct scan_batch *out) {
    struct batch batch;
    if (selector_next(&lane->selector, &batch) && lane->evaluator) {
        batch_give(&batch, lane->evaluator);
        for (size_t i = 0; i < scan->column_count; i++) {
            struct vector vector;
            TRY(evaluator_get(lane->evaluator, i, &vector));
            lane->columns[i] =
                (struct scan_column){vector.values, vector.known ? vector.known : scan->all_known};
        }
    }
    *out = (struct scan_batch){batch.count, lane->columns};
    return NULL;
}

struct error *scan_next(struct scan *scan, struct scan_batch *batch) {
    for (;;) {
        TRY(lane_next(scan, scan->lanes, batch));
        if (batch->rows || scan->next_chunk == scan->selection.chunks.count)
            return NULL;
        TRY(lane_seek(scan, scan->lanes, scan->selection.chunks.items[scan->next_chunk++]));
    }
}

static struct error *scan_chunk(void *context, unsigned worker, size_t task) {
    const struct scan *scan = context;
    TRY(lane_seek(scan, &scan->lanes[worker], scan->selection.chunks.items[task]));
    for (;;) {
        struct scan_batch batch;
        TRY(lane_next(scan, &scan->lanes[worker], &batch));
        if (!batch.rows)
            return NULL;
        TRY(scan->visit(scan->context, worker, &batch));
    }
}

struct error *scan_parallel(struct analysis *analysis, const struct scan_request *request,
                            scan_visitor *visit, void *context) {
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(analysis, request, &scan));
    scan->visit = visit;
    scan->context = context;
    return workers_run(scan->lane_count, scan->selection.chunks.count, scan_chunk, scan);
}
