#include "query/run/cost_sieve.h"

#include "base/row_lists.h"
#include "query/groups/groups.h"

#include <stdatomic.h>

// A worker's sum of a cell has this bit when the cell is open, so one load serves for both.
#define OPEN (UINT64_C(1) << 63)

struct lane { // one worker's
    uint64_t sums[SIEVE_CELLS];
    uint64_t passed[][BATCH_ROWS];
};

struct sieve {
    const struct plan *plan;
    unsigned workers;
    struct lane **lanes;
    uint64_t sums[SIEVE_CELLS];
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
VECTORIZED static void find_cells(const uint64_t *keys, uint64_t *restrict cells, size_t count) {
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
    size_t all = *count;
    _Alignas(VECTOR_BYTES) uint64_t cells[BATCH_ROWS], bits[BATCH_ROWS];
    uint16_t rows[BATCH_ROWS];
    find_cells(columns[0], cells, all);
#pragma GCC unroll 4
    for (size_t row = 0; row < all; row++)
        cells[row] = (lane->sums[cells[row]] += costs[row]) & OPEN;
    *count = rows_of_values(cells, all, 0, rows);
    for (size_t word = 0; word < tuple_words(plan->shape); word++) {
        rows_pick(rows, *count, columns[word], 0, lane->passed[word]);
        passed[word] = lane->passed[word];
    }
    if (!sieve->runs)
        return NULL;
    find_runs(columns[0], cells, bits, all);
    return groups_add(sieve->runs, worker, (const uint64_t *[]){cells, bits}, all);
}

VECTORIZED static void move_sums(uint64_t *restrict all, uint64_t *own) {
    for (size_t cell = 0; cell < SIEVE_CELLS; cell++) {
        all[cell] += own[cell] & ~OPEN;
        own[cell] &= OPEN;
    }
}

const uint64_t *sieve_sums(struct sieve *sieve) {
    for (unsigned i = 0; i < sieve->workers; i++)
        move_sums(sieve->sums, sieve->lanes[i]->sums);
    return sieve->sums;
}

bool sieve_open(struct sieve *sieve, uint64_t least) {
    const uint64_t *sums = sieve_sums(sieve);
    bool has_opened = false;
    for (size_t cell = 0; cell < SIEVE_CELLS; cell++) {
        if (sums[cell] < least || sieve->lanes[0]->sums[cell])
            continue;
        has_opened = true;
        for (unsigned i = 0; i < sieve->workers; i++)
            sieve->lanes[i]->sums[cell] = OPEN;
    }
    memset(sieve->sums, 0, sizeof sieve->sums);
    return has_opened;
}

void sieve_start_counting(struct sieve *sieve) {
    const struct plan *plan = sieve->plan;
    sieve->arena = arena_create(analysis_memory_limit(plan->analysis));
    sieve->runs = groups_create(&(struct groups_options){
        .shape = {.keys = 1, .bitmaps = 1},
        .value_bits = (uint8_t[]){0, BITMAP_BITS},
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
    TRY(groups_visit(sieve->runs, (struct tuple_visitor){count_keys, (void *)&total}));
    *keys = total;
    drop_runs(sieve);
    return NULL;
}
