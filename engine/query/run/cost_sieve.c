#include "query/run/cost_sieve.h"

#include "query/groups/groups.h"

#include <stdatomic.h>

struct lane { // one worker's
    uint64_t runs[BATCH_ROWS], bits[BATCH_ROWS];
    uint16_t cells[BATCH_ROWS], rows[BATCH_ROWS];
    uint64_t sums[SIEVE_CELLS];
    uint64_t passed[][BATCH_ROWS];
};

struct sieve {
    const struct plan *plan;
    unsigned workers;
    struct lane **lanes;
    bool is_open[SIEVE_CELLS];
    // While keys are counted: a bitmap for each run of BITMAP_BITS of them.
    struct arena *arena;
    struct groups *runs;
};

struct sieve *sieve_create(const struct plan *plan, unsigned workers) {
    struct sieve *sieve = NEW(struct sieve);
    sieve->plan = plan;
    sieve->workers = workers;
    sieve->lanes = (struct lane **)allocate(workers, sizeof *sieve->lanes);
    size_t passed_bytes = tuple_words(plan->shape) * sizeof(uint64_t[BATCH_ROWS]);
    for (unsigned i = 0; i < workers; i++)
        sieve->lanes[i] = allocate(1, sizeof(struct lane) + passed_bytes);
    return sieve;
}

static void drop_runs(struct sieve *sieve) {
    groups_cleanup(&sieve->runs);
    arena_cleanup(&sieve->arena);
    sieve->runs = NULL;
    sieve->arena = NULL;
}

void sieve_destroy(struct sieve *sieve) {
    drop_runs(sieve);
    for (unsigned i = 0; i < sieve->workers; i++)
        free(sieve->lanes[i]);
    free((void *)sieve->lanes);
    free(sieve);
}

// Not by the groups' own hash, or the keys of a few cells would crowd together in their tables.
VECTORIZED static void find_cells(const uint64_t *keys, uint16_t *restrict cells, size_t count) {
    for (size_t i = 0; i < count; i++)
        cells[i] = (keys[i] ^ keys[i] >> 29) * 0xd6e8feb86659fd93 >> (64 - SIEVE_BITS);
}

VECTORIZED static void find_runs(const uint64_t *keys, uint64_t *restrict runs,
                                 uint64_t *restrict bits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        runs[i] = keys[i] / BITMAP_BITS + 1;
        bits[i] = (uint64_t)(keys[i] != 0) << keys[i] % BITMAP_BITS;
    }
}

struct error *sieve_admit(struct sieve *sieve, unsigned worker, const uint64_t *const *columns,
                          const uint64_t **passed, size_t *count) {
    const struct plan *plan = sieve->plan;
    struct lane *lane = sieve->lanes[worker];
    const uint64_t *costs = columns[plan_lead_word(plan)];
    size_t all = *count, kept = 0;
    find_cells(columns[0], lane->cells, all);
    for (size_t row = 0; row < all; row++) {
        uint16_t cell = lane->cells[row];
        lane->sums[cell] += costs[row];
        lane->rows[kept] = row;
        kept += sieve->is_open[cell];
    }
    for (size_t word = 0; word < tuple_words(plan->shape); word++) {
        const uint64_t *column = columns[word];
        for (size_t i = 0; i < kept; i++)
            lane->passed[word][i] = column[lane->rows[i]];
        passed[word] = lane->passed[word];
    }
    *count = kept;
    if (!sieve->runs)
        return NULL;
    find_runs(columns[0], lane->runs, lane->bits, all);
    return groups_add(sieve->runs, worker, (const uint64_t *[]){lane->runs, lane->bits}, all);
}

const uint64_t *sieve_sums(struct sieve *sieve) {
    uint64_t *sums = sieve->lanes[0]->sums;
    for (unsigned i = 1; i < sieve->workers; i++)
        for (size_t cell = 0; cell < SIEVE_CELLS; cell++) {
            sums[cell] += sieve->lanes[i]->sums[cell];
            sieve->lanes[i]->sums[cell] = 0;
        }
    return sums;
}

bool sieve_open(struct sieve *sieve, uint64_t least) {
    const uint64_t *sums = sieve_sums(sieve);
    bool has_opened = false;
    for (size_t cell = 0; cell < SIEVE_CELLS; cell++)
        if (sums[cell] >= least && !sieve->is_open[cell])
            has_opened = sieve->is_open[cell] = true;
    memset(sieve->lanes[0]->sums, 0, sizeof sieve->lanes[0]->sums);
    return has_opened;
}

void sieve_start_counting(struct sieve *sieve) {
    const struct plan *plan = sieve->plan;
    sieve->arena = arena_create(analysis_memory_limit(plan->analysis));
    sieve->runs = groups_create(&(struct groups_options){
        .shape = {.keys = 1, .bitmaps = 1},
        .largest_key = plan->packing.largest_first_word / BITMAP_BITS + 1,
        .most_tuples = plan->most_events,
        .workers = sieve->workers,
        .arena = sieve->arena,
    });
}

VECTORIZED static uint64_t bits_in_runs(const uint64_t *slots, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += __builtin_popcountll(slots[2 * i + 1]); // an empty slot has none
    return bits;
}

static struct error *count_keys(void *total, unsigned worker, const uint64_t *slots, size_t count) {
    (void)worker;
    atomic_fetch_add((_Atomic(uint64_t) *)total, bits_in_runs(slots, count));
    return NULL;
}

struct error *sieve_end_counting(struct sieve *sieve, uint64_t *keys) {
    uint64_t runs;
    _Atomic(uint64_t) total = 0;
    TRY(groups_finish(sieve->runs, &runs));
    TRY(groups_visit(sieve->runs, count_keys, (void *)&total));
    *keys = total;
    drop_runs(sieve);
    return NULL;
}
