// One worker's pass over chunks: it filters, measures and packs each batch, and adds it to the
// groups.
#pragma once

#include "query/run/gathering.h"
#include "query/run/measure.h"

struct pass {
    const struct gathering *gathering;
    const struct plan *plan;
    unsigned worker;
    uint64_t totals[TUPLE_WORDS_LIMIT];
    struct tallies tallies;
    uint64_t least_bucket, greatest_bucket; // as the first words of their tuples

    struct selector selector;
    struct measurer *measurer;
    struct evaluator *evaluator;
    const struct chunk_summary *chunk;
    bool tallies_addresses;
    bool has_fixed_keys; // throughout the chunk
    struct scratch *scratch;
};

// A zeroed pass sets itself up at its first chunk.
MUST_CHECK struct error *pass_chunk(struct pass *pass, size_t chunk);
void pass_deinit(struct pass *pass);

// Adds one tuple of totals to another. Fails when a sum overflows.
MUST_CHECK struct error *totals_add(const struct plan *plan, uint64_t *totals,
                                    const uint64_t *more);
