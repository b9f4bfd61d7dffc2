// Lets only the records of a few keys through to the groups, and still counts every key.
//
// Keys are hashed into cells, each of which sums the lead metric. No key costs more than its cell,
// so a closed cell that is cheaper than a table's last row holds none of its rows.
#pragma once

#include "query/groups/arena.h"
#include "query/plan/plan.h"

enum {
    GATE_BITS = 16,
    GATE_CELLS = 1 << GATE_BITS,
};

struct gate;

// For a plan with one word of key and an additive lead metric. Every cell starts closed.
struct gate *gate_create(const struct plan *plan, unsigned workers);
void gate_destroy(struct gate *gate);
DEFINE_CLEANUP(gate)

// Takes a batch of records. `passed` gets the columns of those in open cells, which last until the
// worker's next batch, and `count` their number.
MUST_CHECK struct error *gate_admit(struct gate *gate, unsigned worker,
                                    const uint64_t *const *columns, const uint64_t **passed,
                                    size_t *count);

// The rest are for between passes.

// The GATE_CELLS sums of the pass that has just ended. The gate owns them.
const uint64_t *gate_sums(struct gate *gate);
// Opens the cells whose sums reach `least`, for another pass. False when all were open already.
bool gate_open(struct gate *gate, uint64_t least);

void gate_start_counting(struct gate *gate);
// The number of different keys that have come to the gate since.
MUST_CHECK struct error *gate_end_counting(struct gate *gate, uint64_t *keys);
