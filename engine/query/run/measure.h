// What each event of a batch adds to a quantity. One thread owns a measurer.
#pragma once

#include "query/plan/metrics.h"
#include "query/run/selector.h"

struct amounts {
    uint64_t *values; // BATCH_ROWS of them
    bool is_uniform;  // the same for every event of the chunk, and filled in already
    bool is_positive; // for every event of the chunk
};

struct measurer;

struct measurer *measurer_create(const struct metrics *metrics);
void measurer_destroy(struct measurer *measurer);
DEFINE_CLEANUP(measurer)

// False when the chunk's summary shows that none of its events counts.
bool measurer_seek(struct measurer *measurer, const struct chunk_summary *chunk);
// Measures the batch, and drops from it the events that add nothing to any quantity.
MUST_CHECK struct error *measurer_run(struct measurer *measurer, struct batch *batch);
// For any quantity but a distinct count.
const struct amounts *measurer_amounts(const struct measurer *measurer, size_t quantity);

NEW_ERROR struct error *overflow_error(const struct metrics *metrics, size_t quantity);
