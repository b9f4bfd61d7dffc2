// Formulas bound to an experiment's columns, and their evaluation on batches of events.
//
// An `expr` has one output for each formula; what they have in common is computed once. Threads
// share it, and each has an evaluator of its own:
//
//     for each chunk:  evaluator_seek(), then evaluator_range() or evaluator_verdict() to skip it
//       for each batch:  evaluator_batch(), then evaluator_get() or evaluator_select()
#pragma once

#include "expr/formula.h"
#include "store/experiment.h"

enum {
    BATCH_ROWS = 1024
};

struct expr;

// The experiment must outlive the result; the formulas need not. NULL stands for no events.
struct expr *expr_create(const struct experiment *experiment, const struct formula *const *formulas,
                         size_t count);
void expr_destroy(struct expr *expr);
DEFINE_CLEANUP(expr)

struct shape expr_shape(const struct expr *expr, size_t output);

// Bounds that are safe, though not always tight.
struct range {
    uint64_t min, max; // of the known values; 0 and 0 without any
    bool may_be_known, may_be_unknown;
};

// Over all chunks, from their summaries alone.
struct range expr_range(const struct expr *expr, size_t output);

struct vector {             // valid until the evaluator's next batch or chunk
    const uint64_t *values; // 0 where unknown
    const uint8_t *known;   // 1 or 0 for each row; NULL when all are known
};

enum verdict {
    VERDICT_NEVER, // no event of the chunk makes the output true
    VERDICT_SOMETIMES,
    VERDICT_ALWAYS
};

struct evaluator;

// Several evaluators of one thread may share a reader, such as a filter's and the keys'.
struct evaluator *evaluator_create(const struct expr *expr, struct chunk_reader *reader);
void evaluator_destroy(struct evaluator *evaluator);
DEFINE_CLEANUP(evaluator)

// Plans for a chunk from its summary: whatever is constant there is never read or computed.
// It does not move the reader: call chunk_reader_seek() too, before the first batch.
void evaluator_seek(struct evaluator *evaluator, size_t chunk);
struct range evaluator_range(const struct evaluator *evaluator, size_t output);
enum verdict evaluator_verdict(const struct evaluator *evaluator, size_t output);

// Chooses 1 to BATCH_ROWS rows of the chunk: a run, or rising row numbers that the caller keeps
// unchanged meanwhile. Nothing is computed until an output is asked for.
void evaluator_batch(struct evaluator *evaluator, size_t first, size_t count);
void evaluator_batch_rows(struct evaluator *evaluator, const uint16_t *rows, size_t count);

MUST_CHECK struct error *evaluator_get(struct evaluator *evaluator, size_t output,
                                       struct vector *vector);
// Writes the chunk's row numbers of the batch's events for which the output is true. `rows` has
// room for the whole batch.
MUST_CHECK struct error *evaluator_select(struct evaluator *evaluator, size_t output,
                                          uint16_t *rows, size_t *count);
