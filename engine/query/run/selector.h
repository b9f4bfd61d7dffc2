// Reads the events of a selection, in batches.
#pragma once

#include "query/plan/selection.h"

struct batch { // up to BATCH_ROWS events of one chunk
    struct chunk_reader *reader;
    const uint16_t *rows; // NULL for the run that starts at `first`
    size_t first, count;
};

MUST_CHECK struct error *batch_read(const struct batch *batch, enum column column, uint64_t *values,
                                    uint8_t *known);
void batch_give(const struct batch *batch, struct evaluator *evaluator);

struct selector { // one thread's
    const struct selection *selection;
    struct chunk_reader *reader;
    struct evaluator *evaluator;
    uint16_t *rows;
    size_t batch_rows; // at most; BATCH_ROWS unless its user wants fewer
    bool keeps_all;
    size_t position, count;
};

void selector_init(struct selector *selector, const struct selection *selection);
void selector_deinit(struct selector *selector); // accepts a zeroed one
MUST_CHECK struct error *selector_seek(struct selector *selector, size_t chunk);
bool selector_next(struct selector *selector, struct batch *batch); // false at the chunk's end
