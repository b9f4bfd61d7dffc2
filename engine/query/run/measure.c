#include "query/run/measure.h"

#include "base/simd.h"

enum {
    INPUTS_LIMIT = 4
};

// An event's amount is a factor that these columns decide, times its period if `is_scaled`.
struct recipe {
    size_t input_count;
    enum column inputs[INPUTS_LIMIT];
    bool is_scaled;
};

static const struct recipe recipes[] = {
    [QUANTITY_MEM] = {3, {COLUMN_KIND, COLUMN_ACCESS, COLUMN_WEIGHT}, true},
    [QUANTITY_CPU] = {1, {COLUMN_KIND}, true},
    [QUANTITY_SAMPLES] = {1, {COLUMN_KIND}},
    [QUANTITY_LOADS] = {2, {COLUMN_KIND, COLUMN_ACCESS}},
    [QUANTITY_STORES] = {2, {COLUMN_KIND, COLUMN_ACCESS}},
    [QUANTITY_WEIGHT] = {1, {COLUMN_WEIGHT}},
    [QUANTITY_SYNC] = {3, {COLUMN_FLAGS, COLUMN_WAIT_KIND, COLUMN_EVT_TIME}, true},
    [QUANTITY_WAITS] = {4,
                        {COLUMN_FLAGS, COLUMN_WAIT_KIND, COLUMN_EVT_TIME, COLUMN_WAIT_TIME},
                        true},
    [QUANTITY_LONGEST] = {3, {COLUMN_FLAGS, COLUMN_WAIT_KIND, COLUMN_WAIT_TIME}},
    [QUANTITY_IDLE] = {3, {COLUMN_FLAGS, COLUMN_WAIT_KIND, COLUMN_EVT_TIME}, true},
    [QUANTITY_BLOCKED] = {2, {COLUMN_KIND, COLUMN_EVT_TIME}, true},
    [QUANTITY_PREEMPTED] = {2, {COLUMN_KIND, COLUMN_EVT_TIME}, true},
    [QUANTITY_COUNTER] = {1, {COLUMN_COUNTER}, true},
};

struct input {
    uint64_t *values; // 0 where unknown, but a period is 1
    bool is_uniform, is_read;
};

struct output {
    struct amounts amounts;
    bool is_weight; // in this chunk the factor is WEIGHT as it stands
};

struct measurer {
    const struct metrics *metrics;
    const struct chunk_summary *chunk;
    struct input inputs[COLUMN_COUNT];
    struct output outputs[QUANTITIES_LIMIT];
    bool keeps_all; // in this chunk
    uint16_t kept[BATCH_ROWS];
};

static uint64_t *new_values(void) {
    return allocate_for_vectors(BATCH_ROWS * sizeof(uint64_t));
}

static bool is_measured(const struct quantity *quantity) {
    return quantity->form != METRIC_DISTINCT;
}

struct measurer *measurer_create(const struct metrics *metrics) {
    struct measurer *measurer = NEW(struct measurer);
    measurer->metrics = metrics;
    measurer->inputs[COLUMN_PERIOD].values = new_values();
    for (size_t i = 0; i < metrics->quantity_count; i++) {
        measurer->outputs[i].amounts.values = new_values();
        const struct recipe *recipe = &recipes[metrics->quantities[i].kind];
        for (size_t input = 0; input < recipe->input_count; input++)
            if (!measurer->inputs[recipe->inputs[input]].values)
                measurer->inputs[recipe->inputs[input]].values = new_values();
    }
    return measurer;
}

void measurer_destroy(struct measurer *measurer) {
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        free(measurer->inputs[i].values);
    for (size_t i = 0; i < QUANTITIES_LIMIT; i++)
        free(measurer->outputs[i].amounts.values);
    free(measurer);
}

const struct amounts *measurer_amounts(const struct measurer *measurer, size_t quantity) {
    return &measurer->outputs[quantity].amounts;
}

struct error *overflow_error(const struct metrics *metrics, size_t quantity) {
    AUTO_FREE char *name =
        printable_copy(quantity_name(metrics->experiment, &metrics->quantities[quantity]));
    return error_new("the sum of %s does not fit in 64 bits; filter out the events whose WEIGHT, "
                     "PERIOD or EVT_TIME is absurd, or use --metrics samples",
                     name);
}

VECTORIZED static void fill(uint64_t *values, uint64_t value) {
    for (size_t i = 0; i < BATCH_ROWS; i++)
        values[i] = value;
}

ALWAYS_INLINE uint64_t only_if(bool condition, uint64_t value) {
    return -(uint64_t)condition & value;
}

ALWAYS_INLINE bool is_sync(uint64_t flags, uint64_t wait_kind) {
    return ((flags & FLAG_WAIT) != 0) & (wait_kind < WAIT_CONDITION);
}

#define EACH_EVENT(factor)                                                                         \
    for (size_t i = 0; i < count; i++)                                                             \
        factors[i] = (factor);                                                                     \
    break

VECTORIZED static void compute_factors(const struct quantity *quantity, const struct input *inputs,
                                       uint64_t *restrict factors, size_t count) {
    const uint64_t *kind = inputs[COLUMN_KIND].values, *access = inputs[COLUMN_ACCESS].values,
                   *weight = inputs[COLUMN_WEIGHT].values, *flags = inputs[COLUMN_FLAGS].values,
                   *wait_kind = inputs[COLUMN_WAIT_KIND].values,
                   *length = inputs[COLUMN_EVT_TIME].values,
                   *waited = inputs[COLUMN_WAIT_TIME].values,
                   *counter = inputs[COLUMN_COUNTER].values;
    uint64_t wanted_counter = quantity->counter;
    switch (quantity->kind) {
    case QUANTITY_MEM:
        EACH_EVENT(only_if(kind[i] == KIND_MEMORY, weight[i] + (weight[i] == 0)) |
                   only_if(kind[i] == KIND_CLOCK, (access[i] & (ACCESS_LOAD | ACCESS_STORE)) != 0));
    case QUANTITY_CPU:
        EACH_EVENT(kind[i] == KIND_CLOCK);
    case QUANTITY_SAMPLES:
        EACH_EVENT(kind[i] <= KIND_COUNTER);
    case QUANTITY_LOADS:
        EACH_EVENT(only_if(kind[i] <= KIND_COUNTER, (access[i] & ACCESS_LOAD) != 0));
    case QUANTITY_STORES:
        EACH_EVENT(only_if(kind[i] <= KIND_COUNTER, (access[i] & ACCESS_STORE) != 0));
    case QUANTITY_WEIGHT:
        EACH_EVENT(weight[i]);
    case QUANTITY_SYNC:
        EACH_EVENT(only_if(is_sync(flags[i], wait_kind[i]), length[i]));
    case QUANTITY_WAITS:
        EACH_EVENT(only_if(is_sync(flags[i], wait_kind[i]), waited[i] == length[i]));
    case QUANTITY_LONGEST:
        EACH_EVENT(only_if(is_sync(flags[i], wait_kind[i]), waited[i]));
    case QUANTITY_IDLE:
        EACH_EVENT(
            only_if(((flags[i] & FLAG_WAIT) != 0) & (wait_kind[i] >= WAIT_CONDITION), length[i]));
    case QUANTITY_BLOCKED:
        EACH_EVENT(only_if(kind[i] == KIND_BLOCKED, length[i]));
    case QUANTITY_PREEMPTED:
        EACH_EVENT(only_if(kind[i] == KIND_PREEMPTED, length[i]));
    case QUANTITY_COUNTER:
        EACH_EVENT(counter[i] == wanted_counter);
    default:
        EACH_EVENT(1);
    }
}

VECTORIZED static void multiply(uint64_t *restrict values, const uint64_t *by, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] *= by[i];
}

static bool may_be(const struct chunk_summary *chunk, enum column column, uint64_t low,
                   uint64_t high) {
    const struct column_summary *summary = &chunk->columns[column];
    return summary->known && summary->min <= high && summary->max >= low;
}

static bool is_always_positive(const struct chunk_summary *chunk, enum column column) {
    return chunk->columns[column].known == chunk->rows && chunk->columns[column].min > 0;
}

static bool may_count(const struct chunk_summary *chunk, const struct quantity *quantity) {
    switch (quantity->kind) {
    case QUANTITY_SYNC:
    case QUANTITY_WAITS:
    case QUANTITY_LONGEST:
    case QUANTITY_IDLE:
        return may_be(chunk, COLUMN_FLAGS, FLAG_WAIT, UINT64_MAX);
    case QUANTITY_BLOCKED:
        return may_be(chunk, COLUMN_KIND, KIND_BLOCKED, KIND_BLOCKED);
    case QUANTITY_PREEMPTED:
        return may_be(chunk, COLUMN_KIND, KIND_PREEMPTED, KIND_PREEMPTED);
    case QUANTITY_CPU:
        return may_be(chunk, COLUMN_KIND, KIND_CLOCK, KIND_CLOCK);
    default:
        return true;
    }
}

// Returns false when a product overflows.
static bool scale(const struct measurer *measurer, uint64_t *values, size_t count) {
    const struct input *period = &measurer->inputs[COLUMN_PERIOD];
    if (period->is_uniform && period->values[0] == 1)
        return true;
    const struct column_summary *columns = measurer->chunk->columns;
    uint64_t largest = max_u64(columns[COLUMN_WEIGHT].max, columns[COLUMN_EVT_TIME].max);
    bool overflows = false;
    if (!__builtin_mul_overflow(largest, columns[COLUMN_PERIOD].max, &largest))
        multiply(values, period->values, count);
    else
        for (size_t i = 0; i < count; i++)
            overflows |= __builtin_mul_overflow(values[i], period->values[i], &values[i]);
    return !overflows;
}

// Whether the chunk's summary alone gives every event's amount.
static bool find_uniform_amount(const struct measurer *measurer, const struct quantity *quantity,
                                uint64_t *amount) {
    *amount = 0;
    if (!quantity->recorded || !may_count(measurer->chunk, quantity))
        return true;
    const struct recipe *recipe = &recipes[quantity->kind];
    for (size_t i = 0; i < recipe->input_count; i++)
        if (!measurer->inputs[recipe->inputs[i]].is_uniform)
            return false;
    compute_factors(quantity, measurer->inputs, amount, 1);
    if (!*amount || !recipe->is_scaled)
        return true;
    return measurer->inputs[COLUMN_PERIOD].is_uniform && scale(measurer, amount, 1);
}

static void seek_output(struct measurer *measurer, const struct quantity *quantity,
                        struct output *output) {
    const struct chunk_summary *chunk = measurer->chunk;
    uint64_t amount;
    output->amounts.is_uniform = find_uniform_amount(measurer, quantity, &amount);
    if (output->amounts.is_uniform) {
        fill(output->amounts.values, amount);
        output->amounts.is_positive = amount > 0;
        return;
    }
    bool all_weighed = is_always_positive(chunk, COLUMN_WEIGHT);
    bool all_memory = chunk->columns[COLUMN_KIND].min == KIND_MEMORY &&
                      chunk->columns[COLUMN_KIND].max == KIND_MEMORY;
    output->is_weight = quantity->kind == QUANTITY_WEIGHT ||
                        (quantity->kind == QUANTITY_MEM && all_memory && all_weighed);
    output->amounts.is_positive =
        output->is_weight && all_weighed && !may_be(chunk, COLUMN_PERIOD, 0, 0);
}

bool measurer_seek(struct measurer *measurer, const struct chunk_summary *chunk) {
    measurer->chunk = chunk;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        const struct column_summary *summary = &chunk->columns[column];
        struct input *input = &measurer->inputs[column];
        input->is_uniform =
            !summary->known || (summary->known == chunk->rows && summary->min == summary->max);
        if (input->values && input->is_uniform)
            fill(input->values, summary->known ? summary->min : column == COLUMN_PERIOD);
    }
    bool measures_any = false, may_keep = false;
    measurer->keeps_all = false;
    for (size_t i = 0; i < measurer->metrics->quantity_count; i++) {
        const struct quantity *quantity = &measurer->metrics->quantities[i];
        const struct amounts *amounts = &measurer->outputs[i].amounts;
        if (!is_measured(quantity))
            continue;
        seek_output(measurer, quantity, &measurer->outputs[i]);
        measures_any = true;
        may_keep |= !amounts->is_uniform || amounts->is_positive;
        measurer->keeps_all |= amounts->is_positive;
    }
    measurer->keeps_all |= !measures_any;
    return may_keep || !measures_any;
}

VECTORIZED static void count_unknown_as_one(uint64_t *restrict values, const uint8_t *known,
                                            size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] += known[i] ^ 1;
}

static struct error *read_input(struct measurer *measurer, const struct batch *batch,
                                enum column column) {
    struct input *input = &measurer->inputs[column];
    if (input->is_uniform || input->is_read)
        return NULL;
    input->is_read = true;
    if (column != COLUMN_PERIOD || measurer->chunk->columns[column].known == measurer->chunk->rows)
        return batch_read(batch, column, input->values, NULL);
    uint8_t known[BATCH_ROWS];
    TRY(batch_read(batch, column, input->values, known));
    count_unknown_as_one(input->values, known, batch->count);
    return NULL;
}

static struct error *measure(struct measurer *measurer, const struct batch *batch, size_t place) {
    const struct quantity *quantity = &measurer->metrics->quantities[place];
    const struct recipe *recipe = &recipes[quantity->kind];
    uint64_t *values = measurer->outputs[place].amounts.values;
    if (measurer->outputs[place].is_weight) {
        TRY(batch_read(batch, COLUMN_WEIGHT, values, NULL));
    } else {
        for (size_t i = 0; i < recipe->input_count; i++)
            TRY(read_input(measurer, batch, recipe->inputs[i]));
        compute_factors(quantity, measurer->inputs, values, batch->count);
    }
    if (!recipe->is_scaled)
        return NULL;
    TRY(read_input(measurer, batch, COLUMN_PERIOD));
    return scale(measurer, values, batch->count) ? NULL : overflow_error(measurer->metrics, place);
}

VECTORIZED static size_t mark_positive(uint64_t *restrict marks, const uint64_t *values,
                                       size_t count) {
    size_t marked = 0;
    for (size_t i = 0; i < count; i++)
        marked += marks[i] |= values[i] != 0;
    return marked;
}

static void drop_idle_events(struct measurer *measurer, struct batch *batch,
                             uint64_t *const *varying, size_t varying_count) {
    uint64_t marks[BATCH_ROWS] = {0};
    for (size_t i = 0; i < varying_count; i++)
        if (mark_positive(marks, varying[i], batch->count) == batch->count)
            return;
    uint16_t places[BATCH_ROWS];
    size_t kept = 0;
    for (size_t row = 0; row < batch->count; row++) {
        places[kept] = row;
        kept += marks[row];
    }
    for (size_t i = 0; i < varying_count; i++)
        for (size_t row = 0; row < kept; row++)
            varying[i][row] = varying[i][places[row]];
    for (size_t row = 0; row < kept; row++)
        measurer->kept[row] = batch->rows ? batch->rows[places[row]] : batch->first + places[row];
    batch->rows = measurer->kept;
    batch->count = kept;
}

struct error *measurer_run(struct measurer *measurer, struct batch *batch) {
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        measurer->inputs[i].is_read = false;
    uint64_t *varying[QUANTITIES_LIMIT];
    size_t varying_count = 0;
    for (size_t i = 0; i < measurer->metrics->quantity_count; i++) {
        const struct amounts *amounts = &measurer->outputs[i].amounts;
        if (is_measured(&measurer->metrics->quantities[i]) && !amounts->is_uniform) {
            TRY(measure(measurer, batch, i));
            varying[varying_count++] = amounts->values;
        }
    }
    if (!measurer->keeps_all)
        drop_idle_events(measurer, batch, varying, varying_count);
    return NULL;
}
