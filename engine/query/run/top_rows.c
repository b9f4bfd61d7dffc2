#include "query/run/top_rows.h"

#include "query/run/pass.h"
#include "query/run/ranking.h"

#include <errno.h>

enum {
    LEAST_EVENTS = 1 << 20,
    MOST_ROWS = 2048,
    PREVIEW_STRIDE = 32, // in chunks
    // With fewer keys in the preview, a worker's own table holds them all.
    LEAST_BUSY_CELLS = SIEVE_CELLS / 4,
    LEAST_OPEN_CELLS = 1024,
    OPEN_CELLS_A_ROW = 4,
};

static size_t rows_wanted(const struct plan *plan) {
    return plan->query->offset + plan->query->limit;
}

static bool may_use_sieve(const struct plan *plan) {
    const struct query *query = plan->query;
    struct groups_options options = gathering_options(plan);
    for (size_t i = 0; i < plan->distinct_count; i++)
        if (plan->distincts[i].is_apart)
            return false;
    return query->limit && query->limit <= MOST_ROWS && query->offset <= MOST_ROWS - query->limit &&
           plan->order == ORDER_METRIC && !plan->reverse &&
           metric_form_of(&plan->metrics, plan->lead_metric) == METRIC_ADDITIVE &&
           !plan->inclusive_count && !plan_fills_buckets(plan) && plan->shape.keys == 1 &&
           plan->most_events >= LEAST_EVENTS && plan_sum_is_small(plan, plan_lead_word(plan)) &&
           !groups_suit_arrays(&options);
}

// The greatest sum that `place` cells reach, found bit by bit.
VECTORIZED static uint64_t sum_at(const uint64_t *sums, size_t place) {
    uint64_t any = 0, found = 0;
    for (size_t cell = 0; cell < SIEVE_CELLS; cell++)
        any |= sums[cell];
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        size_t reaching = 0;
        for (size_t cell = 0; bit <= any && cell < SIEVE_CELLS; cell++)
            reaching += sums[cell] >= (found | bit);
        found |= reaching >= place ? bit : 0;
    }
    return found;
}

// Opens the preview's costliest cells, if its keys are many and its first rows stand out.
static bool open_likely_cells(const struct plan *plan, struct sieve *sieve) {
    const uint64_t *sums = sieve_sums(sieve);
    size_t busy = 0, rows = rows_wanted(plan);
    for (size_t cell = 0; cell < SIEVE_CELLS; cell++)
        busy += sums[cell] != 0;
    if (busy < LEAST_BUSY_CELLS)
        return false;
    uint64_t bar = sum_at(sums, max_u64(LEAST_OPEN_CELLS, OPEN_CELLS_A_ROW * rows));
    return sum_at(sums, rows) - bar > bar / 2 && sieve_open(sieve, bar + 1);
}

struct outlook {
    bool has_many_events, suits_pages;
};

static struct error *preview(const struct plan *plan, struct sieve *sieve,
                             struct outlook *outlook) {
    CLEANUP(gathering_deinit) struct gathering some = {.sieve = sieve, .stride = PREVIEW_STRIDE};
    TRY(gather(&some, plan));
    struct groups_options options = gathering_options(plan);
    options.arena = some.arena;
    outlook->has_many_events = some.tallies.events >= LEAST_BUSY_CELLS;
    outlook->suits_pages =
        outlook->has_many_events && groups_suit_pages(&options, sieve_sample(sieve));
    return NULL;
}

// What the table's last row costs at the least, going by the groups that were gathered.
static struct error *last_row_cost(const struct gathering *gathering, uint64_t *cost) {
    size_t rows = rows_wanted(gathering->plan);
    *cost = 0;
    if (gathering->group_count < rows)
        return NULL;
    AUTO_ARRAY ranking first = {0};
    TRY(rank_groups(gathering, NULL, rows - 1, 1, &first));
    *cost = first.items[rows - 1].tuple[plan_lead_word(gathering->plan)];
    return NULL;
}

static struct error *gather_through(struct gathering *gathering, const struct plan *plan,
                                    struct sieve *sieve) {
    gathering_deinit(gathering);
    *gathering = (struct gathering){.sieve = sieve};
    struct error *error = gather(gathering, plan);
    gathering->sieve = NULL;
    return error;
}

static struct error *gather_sieved(struct gathering *gathering, const struct plan *plan,
                                   struct sieve *sieve) {
    uint64_t keys, least;
    sieve_start_counting(sieve);
    TRY(gather_through(gathering, plan, sieve));
    TRY(sieve_end_counting(sieve, &keys));
    TRY(last_row_cost(gathering, &least));
    // More groups can only raise the last row's cost, so a second pass is the last.
    if (sieve_open(sieve, least))
        TRY(gather_through(gathering, plan, sieve));
    gathering->group_count = keys;
    return NULL;
}

struct error *gather_top_rows(struct gathering *gathering, const struct plan *plan) {
    if (!may_use_sieve(plan))
        return gather(gathering, plan);
    CLEANUP(sieve_cleanup) struct sieve *sieve = sieve_create(plan, gathering_workers(plan));
    struct outlook outlook;
    TRY(preview(plan, sieve, &outlook));
    if (!outlook.suits_pages)
        return outlook.has_many_events && open_likely_cells(plan, sieve)
                   ? gather_sieved(gathering, plan, sieve)
                   : gather(gathering, plan);
    // Pages of slots are the quicker way, but the sieve takes less memory.
    struct error *error = gather(gathering, plan);
    if (!error || error->system_code != ENOMEM || !open_likely_cells(plan, sieve))
        return error;
    error_destroy(error);
    return gather_sieved(gathering, plan, sieve);
}
