#include "query/run/selector.h"

#include "base/row_lists.h"

#include <string.h>

struct error *batch_read(const struct batch *batch, enum column column, uint64_t *values,
                         uint8_t *known) {
    if (batch->rows)
        return chunk_reader_gather(batch->reader, column, batch->rows, batch->count, values, known);
    return chunk_reader_read(batch->reader, column, batch->first, batch->count, values, known);
}

void batch_give(const struct batch *batch, struct evaluator *evaluator) {
    if (batch->rows)
        evaluator_batch_rows(evaluator, batch->rows, batch->count);
    else
        evaluator_batch(evaluator, batch->first, batch->count);
}

void selector_init(struct selector *selector, const struct selection *selection) {
    *selector = (struct selector){selection, chunk_reader_create(selection->experiment),
                                  .batch_rows = BATCH_ROWS};
    if (selection->conditions) {
        selector->evaluator = evaluator_create(selection->conditions, selector->reader);
        selector->rows = reallocate(NULL, CHUNK_ROWS_LIMIT, sizeof *selector->rows);
    }
}

void selector_deinit(struct selector *selector) {
    evaluator_cleanup(&selector->evaluator);
    chunk_reader_cleanup(&selector->reader);
    free(selector->rows);
}

static struct error *narrow_by_stored_bytes(struct selector *selector) {
    uint64_t bitmap[CHUNK_ROWS_LIMIT / 64], all = UINT64_MAX;
    size_t words = (selector->count + 63) / 64;
    memset(bitmap, 0xff, words * sizeof *bitmap);
    for (size_t i = 0; i < selector->selection->condition_count; i++)
        TRY(evaluator_narrow(selector->evaluator, i, bitmap));
    for (size_t i = 0; i < words && all == UINT64_MAX; i++)
        all = bitmap[i];
    if (all != UINT64_MAX) {
        size_t kept = rows_of_bits(bitmap, selector->count, 0, selector->rows);
        selector->keeps_all = kept == selector->count;
        selector->count = kept;
    }
    return NULL;
}

// The whole chunk is filtered first, so that a rare filter still gives full batches.
static struct error *narrow(struct selector *selector, size_t condition) {
    size_t kept = 0;
    for (struct batch batch; selector_next(selector, &batch);) {
        uint16_t rows[BATCH_ROWS];
        size_t count;
        batch_give(&batch, selector->evaluator);
        TRY(evaluator_select(selector->evaluator, condition, rows, &count));
        memcpy(selector->rows + kept, rows, count * sizeof *rows);
        kept += count;
    }
    selector->keeps_all &= kept == selector->count;
    selector->count = kept;
    selector->position = 0;
    return NULL;
}

struct error *selector_seek(struct selector *selector, size_t chunk) {
    if (analysis_is_abandoned(selector->selection->analysis))
        return error_new("the question was abandoned");
    chunk_reader_seek(selector->reader, chunk);
    selector->keeps_all = true;
    selector->position = 0;
    selector->count = experiment_chunk(selector->selection->experiment, chunk)->rows;
    if (!selector->evaluator)
        return NULL;
    evaluator_seek(selector->evaluator, chunk);
    TRY(narrow_by_stored_bytes(selector));
    for (size_t i = 0; i < selector->selection->condition_count; i++)
        if (evaluator_verdict(selector->evaluator, i) != VERDICT_ALWAYS)
            TRY(narrow(selector, i));
    return NULL;
}

bool selector_next(struct selector *selector, struct batch *batch) {
    if (selector->position == selector->count) {
        *batch = (struct batch){0};
        return false;
    }
    *batch = (struct batch){
        .reader = selector->reader,
        .rows = selector->keeps_all ? NULL : selector->rows + selector->position,
        .first = selector->position,
        .count = min_u64(selector->batch_rows, selector->count - selector->position),
    };
    selector->position += batch->count;
    return true;
}
