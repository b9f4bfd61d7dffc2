#include "query/run/pass.h"

#include "query/groups/paging.h"

struct scratch {
    struct vector keys[QUERY_KEYS_LIMIT + 1]; // and one more, for what is gathered apart
    const uint64_t *columns[TUPLE_WORDS_LIMIT];
    _Alignas(VECTOR_BYTES) uint64_t zeros[BATCH_ROWS];
    uint64_t key_words[KEY_WORDS_LIMIT][BATCH_ROWS];
    uint64_t extra[BATCH_ROWS];
    uint64_t bitmaps[2][BATCH_ROWS];
    uint64_t spaces[2][BATCH_ROWS];
    uint8_t known[BATCH_ROWS];
};

VECTORIZED static uint64_t sum_of(const uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

VECTORIZED static bool sum_values(const uint64_t *values, size_t count, uint64_t *sum) {
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        low += values[i] & UINT32_MAX;
        high += values[i] >> 32;
    }
    return high <= UINT32_MAX && !__builtin_add_overflow(high << 32, low, sum);
}

VECTORIZED static uint64_t greatest_of(const uint64_t *values, size_t count) {
    uint64_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = values[i] > greatest ? values[i] : greatest;
    return greatest;
}

VECTORIZED static uint64_t least_of(const uint64_t *values, size_t count) {
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

VECTORIZED static uint64_t union_of(const uint64_t *values, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i];
    return bits;
}

VECTORIZED static bool all_equal(const uint64_t *values, size_t count) {
    uint64_t first = values[0], differences = 0;
    if (values[count - 1] != first)
        return false;
    for (size_t i = 0; i < count; i++)
        differences |= values[i] ^ first;
    return !differences;
}

// Turns each value into its run, and its bit in that run's bitmap.
VECTORIZED static void split_into_bits(uint64_t *restrict values, const uint8_t *known,
                                       uint64_t least, uint64_t *restrict bits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t is_known = known[i], distance = (values[i] - least) & -is_known;
        bits[i] = is_known << distance % BITMAP_BITS;
        values[i] = distance / BITMAP_BITS;
    }
}

// The greatest negation is that of the least id, and an unknown id stays 0.
VECTORIZED static void negate_ids(const uint64_t *ids, uint64_t *restrict out, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = -ids[i];
}

VECTORIZED static uint64_t sum_where(const uint64_t *amounts, const uint64_t *values,
                                     uint64_t wanted, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (amounts ? amounts[i] : 1) & -(uint64_t)(values[i] == wanted);
    return sum;
}

struct error *totals_add(const struct plan *plan, uint64_t *totals, const uint64_t *more) {
    for (size_t i = 0; i < plan->metrics.quantity_count; i++) {
        size_t word = plan->words[i];
        if (word < plan->shape.keys + plan->shape.sums && totals[word] + more[word] < more[word])
            return overflow_error(&plan->metrics, i);
    }
    tuple_merge(plan->shape, totals, (struct tuples){.rows = more}, 0);
    return NULL;
}

static struct error *prepare_amounts(struct pass *pass, size_t count, uint64_t *totals) {
    const struct plan *plan = pass->plan;
    for (size_t i = 0; i < plan->metrics.quantity_count; i++) {
        enum metric_form form = plan->metrics.quantities[i].form;
        if (form == METRIC_DISTINCT)
            continue;
        const struct amounts *amounts = measurer_amounts(pass->measurer, i);
        uint64_t *total = &totals[plan->words[i]];
        pass->scratch->columns[plan->words[i]] = amounts->values;
        if (form == METRIC_MAXIMUM)
            *total = greatest_of(amounts->values, count);
        else if (!amounts->is_uniform && plan_sum_is_small(plan, plan->words[i]))
            *total = sum_of(amounts->values, count);
        else if (amounts->is_uniform ? __builtin_mul_overflow(amounts->values[0], count, total)
                                     : !sum_values(amounts->values, count, total))
            return overflow_error(&plan->metrics, i);
    }
    return NULL;
}

// Adds to groups whose keys end with `extra`. `columns` is filled in but for the key's words.
static struct error *add_apart(struct pass *pass, struct groups *groups,
                               const struct packing *packing, const uint64_t **columns,
                               size_t count) {
    struct scratch *scratch = pass->scratch;
    scratch->keys[pass->plan->key_count] = (struct vector){scratch->extra};
    pack_batch(packing, scratch->keys, count, scratch->key_words);
    for (unsigned word = 0; word < packing->word_count; word++)
        columns[word] = scratch->key_words[word];
    return groups_add(groups, pass->worker, columns, count);
}

static struct error *add_distinct(struct pass *pass, const struct batch *batch, size_t which,
                                  uint64_t *totals) {
    const struct distinct *distinct = &pass->plan->distincts[which];
    struct scratch *scratch = pass->scratch;
    size_t word = pass->plan->words[distinct->quantity];
    uint64_t *bits = scratch->bitmaps[which];
    TRY(batch_read(batch, distinct->column, scratch->extra, scratch->known));
    split_into_bits(scratch->extra, scratch->known, distinct->least, bits, batch->count);
    scratch->columns[word] = distinct->is_apart ? scratch->zeros : bits;
    if (!distinct->is_apart) {
        totals[word] = union_of(bits, batch->count);
        return NULL;
    }
    const uint64_t *columns[TUPLE_WORDS_LIMIT];
    columns[distinct->packing.word_count] = bits;
    return add_apart(pass, pass->gathering->by_run[which], &distinct->packing, columns,
                     batch->count);
}

static struct error *add_by_stack(struct pass *pass, const struct batch *batch) {
    const struct plan *plan = pass->plan;
    const uint64_t *columns[TUPLE_WORDS_LIMIT];
    for (size_t i = 0; i < plan->inclusive_count; i++)
        columns[plan->stack_packing.word_count + i] =
            measurer_amounts(pass->measurer, plan->inclusive[i])->values;
    TRY(batch_read(batch, COLUMN_STACK, pass->scratch->extra, NULL));
    return add_apart(pass, pass->gathering->by_stack, &plan->stack_packing, columns, batch->count);
}

static struct error *prepare_spaces(struct pass *pass, const struct batch *batch) {
    struct scratch *scratch = pass->scratch;
    TRY(batch_read(batch, COLUMN_SPACE, scratch->spaces[0], NULL));
    negate_ids(scratch->spaces[0], scratch->spaces[1], batch->count);
    scratch->columns[pass->plan->spaces_word] = scratch->spaces[0];
    scratch->columns[pass->plan->spaces_word + 1] = scratch->spaces[1];
    return NULL;
}

static bool depends_on_data_address(const struct plan *plan) {
    bool depends = shape_uses_data_address(&plan->selection.shape);
    for (size_t i = 0; i < plan->key_count; i++)
        depends |= shape_uses_data_address(&plan->shapes[i]) || plan->shapes[i].uses[TOKEN_SOBJ];
    return depends;
}

static struct error *tally(struct pass *pass, const struct batch *batch, const uint64_t *totals) {
    const struct plan *plan = pass->plan;
    struct scratch *scratch = pass->scratch;
    struct tallies *tallies = &pass->tallies;
    tallies->events += batch->count;
    if (!pass->tallies_addresses)
        return NULL;
    size_t lead = plan->metrics.items[plan->lead_metric].quantity;
    const uint64_t *costs =
        plan_lead_adds_up(plan) ? measurer_amounts(pass->measurer, lead)->values : NULL;
    tallies->cost += costs ? totals[plan->words[lead]] : batch->count;
    if (summary_may_hold(pass->chunk->columns[COLUMN_ORIGIN], VALUE_BIT(ORIGIN_RESAMPLED))) {
        TRY(batch_read(batch, COLUMN_ORIGIN, scratch->extra, NULL));
        tallies->resampled_cost += sum_where(costs, scratch->extra, ORIGIN_RESAMPLED, batch->count);
    }
    if (pass->chunk->columns[COLUMN_REASON].known) {
        TRY(batch_read(batch, COLUMN_REASON, scratch->extra, scratch->known));
        for (size_t i = 0; i < batch->count; i++)
            tallies->reasons[scratch->extra[i]] += scratch->known[i];
    }
    return NULL;
}

static void note_buckets(struct pass *pass, const uint64_t *words, size_t count) {
    if (!plan_fills_buckets(pass->plan))
        return;
    pass->least_bucket = min_u64(pass->least_bucket, least_of(words, count));
    pass->greatest_bucket = max_u64(pass->greatest_bucket, greatest_of(words, count));
}

static struct error *add_tuples(struct pass *pass, const uint64_t *const *columns, size_t count) {
    struct key_index *sample = pass->gathering->sample;
    for (size_t row = 0; sample && row < count && sample->count < SAMPLE_KEYS; row++)
        key_index_add(sample, columns[0][row]);
    if (sample)
        return NULL;
    struct sieve *sieve = pass->gathering->sieve;
    const uint64_t *passed[TUPLE_WORDS_LIMIT];
    if (sieve)
        TRY(sieve_admit(sieve, pass->worker, columns, passed, &count));
    return groups_add(pass->gathering->groups, pass->worker, sieve ? passed : columns, count);
}

// A batch that lies in one group, as most do by time, is added as its totals.
static struct error *add_to_groups(struct pass *pass, size_t count, uint64_t *totals) {
    const struct plan *plan = pass->plan;
    struct scratch *scratch = pass->scratch;
    size_t varying = pass->has_fixed_keys && !plan->spaces_word ? 1 : count;
    pack_batch(&plan->packing, scratch->keys, varying, scratch->key_words);
    bool is_one_group = !plan->spaces_word;
    for (unsigned word = 0; word < plan->shape.keys; word++) {
        scratch->columns[word] = scratch->key_words[word];
        totals[word] = scratch->key_words[word][0];
        is_one_group = is_one_group && all_equal(scratch->key_words[word], varying);
    }
    note_buckets(pass, scratch->key_words[0], is_one_group ? 1 : count);
    if (!is_one_group)
        return add_tuples(pass, scratch->columns, count);
    const uint64_t *columns[TUPLE_WORDS_LIMIT];
    for (size_t word = 0; word < tuple_words(plan->shape); word++)
        columns[word] = &totals[word];
    return add_tuples(pass, columns, 1);
}

static struct error *pass_batch(struct pass *pass, struct batch *batch) {
    const struct plan *plan = pass->plan;
    TRY(measurer_run(pass->measurer, batch));
    if (!batch->count)
        return NULL;
    if (pass->evaluator)
        batch_give(batch, pass->evaluator);
    for (size_t i = 0; i < plan->key_count; i++)
        TRY(evaluator_get(pass->evaluator, i, &pass->scratch->keys[i]));
    uint64_t totals[TUPLE_WORDS_LIMIT];
    memset(totals, 0, tuple_words(plan->shape) * sizeof *totals);
    TRY(prepare_amounts(pass, batch->count, totals));
    for (size_t i = 0; i < plan->distinct_count; i++)
        TRY(add_distinct(pass, batch, i, totals));
    if (plan->inclusive_count)
        TRY(add_by_stack(pass, batch));
    if (plan->spaces_word)
        TRY(prepare_spaces(pass, batch));
    TRY(tally(pass, batch, totals));
    TRY(totals_add(plan, pass->totals, totals));
    return add_to_groups(pass, batch->count, totals);
}

static void pass_set_up(struct pass *pass) {
    selector_init(&pass->selector, &pass->plan->selection);
    pass->measurer = measurer_create(&pass->plan->metrics);
    if (pass->plan->keys)
        pass->evaluator = evaluator_create(pass->plan->keys, pass->selector.reader);
    pass->tallies_addresses = !pass->plan->query->bare && depends_on_data_address(pass->plan);
    pass->scratch = allocate_for_vectors(sizeof *pass->scratch);
}

struct error *pass_chunk(struct pass *pass, size_t chunk) {
    if (!pass->scratch)
        pass_set_up(pass);
    pass->chunk = experiment_chunk(pass->plan->selection.experiment, chunk);
    if (!measurer_seek(pass->measurer, pass->chunk))
        return NULL;
    TRY(selector_seek(&pass->selector, chunk));
    if (pass->evaluator)
        evaluator_seek(pass->evaluator, chunk);
    pass->has_fixed_keys = true;
    for (size_t i = 0; i < pass->plan->key_count; i++)
        pass->has_fixed_keys &= range_is_fixed(evaluator_range(pass->evaluator, i));
    // Half batches leave room in the nearest cache for an array of slots.
    bool is_halved = pass->gathering->has_arrays && !pass->has_fixed_keys;
    pass->selector.batch_rows = is_halved ? BATCH_ROWS / 2 : BATCH_ROWS;
    for (struct batch batch; selector_next(&pass->selector, &batch);)
        TRY(pass_batch(pass, &batch));
    return NULL;
}

void pass_deinit(struct pass *pass) {
    evaluator_cleanup(&pass->evaluator);
    measurer_cleanup(&pass->measurer);
    selector_deinit(&pass->selector);
    free(pass->scratch);
}
