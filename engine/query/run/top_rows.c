#include "query/run/top_rows.h"

#include "base/ranks.h"
#include "query/run/pass.h"
#include "query/run/ranking.h"

#include <errno.h>

enum {
    LEAST_EVENTS = 1 << 20,
    LEAST_KEPT_EVENTS = LEAST_EVENTS / 2,
    MOST_ROWS = 2048,
    PREVIEW_STRIDE = 32, // in chunks
    // With fewer keys in the preview, all groups stay in a core's cache.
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

// Going by the middle chunk: whether the filter keeps few events, or the keys suit pages of slots.
static struct error *looks_easy(const struct plan *plan, bool *is_easy) {
    CLEANUP(key_index_deinit) struct key_index sample = {0};
    size_t chunks = plan->selection.chunks.count;
    CLEANUP(gathering_deinit) struct gathering one = {.sample = &sample, .stride = chunks};
    TRY(gather(&one, plan));
    struct groups_options options = gathering_options(plan);
    options.arena = one.arena;
    *is_easy =
        one.tallies.events * chunks < LEAST_KEPT_EVENTS || groups_suit_pages(&options, &sample);
    return NULL;
}

static struct error *preview(const struct plan *plan, struct sieve *sieve) {
    CLEANUP(gathering_deinit) struct gathering some = {.sieve = sieve, .stride = PREVIEW_STRIDE};
    return gather(&some, plan);
}

// Opens the preview's costliest cells, if its keys are many and its first rows stand out.
static bool open_likely_cells(const struct plan *plan, struct sieve *sieve) {
    const uint64_t *sums = sieve_sums(sieve);
    size_t busy = 0, rows = rows_wanted(plan);
    for (size_t cell = 0; cell < SIEVE_CELLS; cell++)
        busy += sums[cell] != 0;
    if (busy < LEAST_BUSY_CELLS)
        return false;
    uint64_t bar =
        value_at_rank(sums, SIEVE_CELLS, max_u64(LEAST_OPEN_CELLS, OPEN_CELLS_A_ROW * rows));
    return value_at_rank(sums, SIEVE_CELLS, rows) - bar > bar / 2 && sieve_open(sieve, bar + 1);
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
    gathering->is_partial = true;
    return NULL;
}

struct error *gather_top_rows(struct gathering *gathering, const struct plan *plan) {
    if (!may_use_sieve(plan))
        return gather(gathering, plan);
    bool is_easy;
    TRY(looks_easy(plan, &is_easy));
    // The sieve is slower then, but may still fit where all groups do not.
    CLEANUP(error_cleanup) struct error *error = is_easy ? gather(gathering, plan) : NULL;
    if (is_easy && (!error || error->system_code != ENOMEM))
        return TAKE(error);
    gathering_deinit(gathering);
    CLEANUP(sieve_cleanup) struct sieve *sieve = sieve_create(plan, gathering_workers(plan));
    TRY(preview(plan, sieve));
    if (open_likely_cells(plan, sieve))
        return gather_sieved(gathering, plan, sieve);
    return TAKE(error) ?: gather(gathering, plan);
}
