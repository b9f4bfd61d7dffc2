// Builds one Arrow record batch. Its memory lasts until the consumer has released every column.
#pragma once

#include "api/mobj.h"
#include "base/memory.h"

#include <stdbool.h>

enum {
    ARROW_BATCH_ROWS = 65536
};

struct arrow_batch;

// A large one is put on huge pages: else page faults would take most of a stream's time.
struct arrow_batch *arrow_batch_create(size_t columns, bool is_large);
void arrow_batch_destroy(struct arrow_batch *batch);
DEFINE_CLEANUP(arrow_batch)

// Zeroed room for ARROW_BATCH_ROWS values of up to 8 bytes, once for each column.
void *arrow_batch_values(struct arrow_batch *batch, size_t value_size);

// Each sets one column. `known` and `truths` have a byte for each row, and room for a whole batch.
// Values that are NULL are all 0.
void arrow_batch_set(struct arrow_batch *batch, size_t column, size_t rows, const uint8_t *known,
                     const void *values);
void arrow_batch_set_truths(struct arrow_batch *batch, size_t column, size_t rows,
                            const uint8_t *known, const uint8_t *truths);
void arrow_batch_set_texts(struct arrow_batch *batch, size_t column, size_t rows,
                           char *const *texts); // NULL is null
void arrow_batch_set_dictionary(struct arrow_batch *batch, size_t column, size_t count,
                                char *const *texts);

// Gives the batch away.
void arrow_batch_finish(struct arrow_batch *batch, size_t rows, struct ArrowArray *out);
