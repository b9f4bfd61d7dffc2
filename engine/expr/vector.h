// The values of one expression for a batch of events.
#pragma once

#include <stdint.h>

enum {
    BATCH_ROWS = 1024
};

struct vector {             // valid until the evaluator's next batch or chunk
    const uint64_t *values; // 0 where unknown
    const uint8_t *known;   // 1 or 0 for each row; NULL when all are known
};
