// Computes an expr on batches of events. Each thread has an evaluator of its own:
//
//     for each chunk:  evaluator_seek(), then evaluator_range() or evaluator_verdict() to skip it
//       for each batch:  evaluator_batch(), then evaluator_get() or evaluator_select()
#pragma once

#include "expr/expr.h"
#include "expr/range.h"
#include "expr/vector.h"

// Over all chunks, from their summaries alone.
struct range expr_range(const struct expr *expr, size_t output);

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

// Schedules a chunk from its summary: whatever is constant there is never read or computed.
// It does not move the reader: call chunk_reader_seek() too, before the first batch.
void evaluator_seek(struct evaluator *evaluator, size_t chunk);
struct range evaluator_range(const struct evaluator *evaluator, size_t output);
enum verdict evaluator_verdict(const struct evaluator *evaluator, size_t output);

// Narrows the chunk to the rows that may make the output true, by those of its clauses that can be
// tested on a column's stored bytes. `bitmap` has a bit for each row. From here to the next seek
// those clauses count as true, so batches must keep to the rows whose bits are left.
MUST_CHECK struct error *evaluator_narrow(struct evaluator *evaluator, size_t output,
                                          uint64_t *bitmap);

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
