// The events that a filter keeps: the chunks that may hold any, and their rows in batches.
#pragma once

#include "expr/expr.h"
#include "query/analysis.h"

struct selection { // threads share it
    const struct analysis *analysis;
    const struct experiment *experiment;
    struct expr *conditions; // the filter and en_desc; NULL without either
    size_t condition_count;
    struct shape shape; // of the filter
    number_list chunks;
};

// `selection` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *selection_init(struct selection *selection, struct analysis *analysis,
                                        const char *filter);
void selection_deinit(struct selection *selection);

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
    bool keeps_all;
    size_t position, count;
};

void selector_init(struct selector *selector, const struct selection *selection);
void selector_deinit(struct selector *selector); // accepts a zeroed one
MUST_CHECK struct error *selector_seek(struct selector *selector, size_t chunk);
bool selector_next(struct selector *selector, struct batch *batch); // false at the chunk's end
