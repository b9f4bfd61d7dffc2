// Lets only the tuples of a few keys through to the groups, and still counts every key.
//
// Keys are hashed into cells, each of which sums the lead metric. No key costs more than its cell,
// so a closed cell that is cheaper than a table's last row holds none of its rows.
#pragma once

#include "query/plan/plan.h"

enum {
    SIEVE_BITS = 16,
    SIEVE_CELLS = 1 << SIEVE_BITS,
};

struct sieve;

// For a plan with one word of key and an additive lead metric whose total is below 2^63. Every cell
// starts closed.
struct sieve *sieve_create(const struct plan *plan, unsigned workers);
void sieve_destroy(struct sieve *sieve);
DEFINE_CLEANUP(sieve)

// Takes a batch of tuples. `passed` gets the columns of those in open cells, which last until the
// worker's next batch, and `count` their number.
MUST_CHECK struct error *sieve_admit(struct sieve *sieve, unsigned worker,
                                     const uint64_t *const *columns, const uint64_t **passed,
                                     size_t *count);

// The rest are for between passes.

// The SIEVE_CELLS sums of the pass that has just ended. The sieve owns them.
const uint64_t *sieve_sums(struct sieve *sieve);
// Opens the cells whose sums reach `least`, for another pass. False when all were open already.
bool sieve_open(struct sieve *sieve, uint64_t least);

void sieve_start_counting(struct sieve *sieve);
// The number of different keys that have come to the sieve since.
MUST_CHECK struct error *sieve_end_counting(struct sieve *sieve, uint64_t *keys);
