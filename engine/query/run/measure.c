#include "query/run/measure.h"

#include "base/row_lists.h"
#include "base/simd.h"
#include "query/plan/event_tests.h"

struct input {
    uint64_t *values; // 0 where unknown, but a period is 1
    bool is_uniform;
};

// A term in one chunk, without the tests that all of the chunk's events pass.
struct step {
    const struct event_test *tests[TERM_TESTS_LIMIT];
    uint64_t operands[TERM_TESTS_LIMIT];
    size_t test_count;
    const struct event_amount *amount;
    bool raises_zero;
};

struct output {
    struct amounts amounts;
    uint64_t operands[TERMS_LIMIT][TERM_TESTS_LIMIT];
    struct step steps[TERMS_LIMIT]; // for the terms that some event of this chunk may pass
    size_t step_count;
};

struct measurer {
    const struct metrics *metrics;
    const struct chunk_summary *chunk;
    struct input inputs[COLUMN_COUNT];
    struct output outputs[QUANTITIES_LIMIT];
    uint64_t *ones, *later_term;
    uint64_t read_inputs; // a bit for each that has this batch's values
    bool keeps_all;       // in this chunk
    uint16_t kept[BATCH_ROWS];
};

static uint64_t *new_values(void) {
    return allocate_for_vectors(BATCH_ROWS * sizeof(uint64_t));
}

static bool is_measured(const struct quantity *quantity) {
    return quantity->form != METRIC_DISTINCT;
}

VECTORIZED static void fill(uint64_t *values, uint64_t value) {
    for (size_t i = 0; i < BATCH_ROWS; i++)
        values[i] = value;
}

static void need_input(struct measurer *measurer, enum column column) {
    if (!measurer->inputs[column].values)
        measurer->inputs[column].values = new_values();
}

static void prepare_term(struct measurer *measurer, const struct quantity *quantity,
                         const struct term *term, uint64_t *operands) {
    if (term->amount)
        need_input(measurer, term->amount->column);
    for (size_t i = 0; i < test_count(term); i++) {
        operands[i] = event_test_operand(term->tests[i], quantity->counter);
        need_input(measurer, term->tests[i]->column);
        if (term->tests[i]->how == TEST_SAME_AS)
            need_input(measurer, operands[i]);
    }
}

struct measurer *measurer_create(const struct metrics *metrics) {
    struct measurer *measurer = NEW(struct measurer);
    measurer->metrics = metrics;
    measurer->later_term = new_values();
    measurer->ones = new_values();
    fill(measurer->ones, 1);
    need_input(measurer, COLUMN_PERIOD);
    for (size_t i = 0; i < metrics->quantity_count; i++) {
        const struct quantity *quantity = &metrics->quantities[i];
        struct output *output = &measurer->outputs[i];
        output->amounts.values = new_values();
        if (quantity->kind->divisor)
            need_input(measurer, quantity->kind->divisor->column);
        for (size_t term = 0; term < term_count(quantity->kind); term++)
            prepare_term(measurer, quantity, &quantity->kind->terms[term], output->operands[term]);
    }
    return measurer;
}

void measurer_destroy(struct measurer *measurer) {
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        free(measurer->inputs[i].values);
    for (size_t i = 0; i < QUANTITIES_LIMIT; i++)
        free(measurer->outputs[i].amounts.values);
    free(measurer->ones);
    free(measurer->later_term);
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

#define KEEP_IF(condition)                                                                         \
    for (size_t i = 0; i < count; i++)                                                             \
        kept[i] = -(uint64_t)(condition)&amounts[i];                                               \
    break

// Zeroes the amounts of the events that fail. `kept` may be `amounts`.
VECTORIZED static void apply_test(const struct event_test *test, uint64_t operand,
                                  const struct input *inputs, const uint64_t *amounts,
                                  uint64_t *kept, size_t count) {
    const uint64_t *values = inputs[test->column].values;
    const uint64_t *others = test->how == TEST_SAME_AS ? inputs[operand].values : values;
    switch (test->how) {
    case TEST_ONE_OF:
        KEEP_IF(operand >> (values[i] & 63) & 1);
    case TEST_ANY_BIT:
        KEEP_IF((values[i] & operand) != 0);
    case TEST_NO_BIT:
        KEEP_IF((values[i] & operand) == 0);
    case TEST_SAME_AS:
        KEEP_IF(values[i] == others[i]);
    case TEST_OWN_COUNTER:
        KEEP_IF(values[i] == operand);
    }
}

VECTORIZED static void raise_zeros(uint64_t *restrict raised, const uint64_t *values,
                                   size_t count) {
    for (size_t i = 0; i < count; i++)
        raised[i] = values[i] + (values[i] == 0);
}

VECTORIZED static void add(uint64_t *restrict values, const uint64_t *more, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] += more[i];
}

VECTORIZED static void multiply(uint64_t *restrict values, const uint64_t *by, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] *= by[i];
}

static void divide(uint64_t *restrict values, const uint64_t *by, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] /= max_u64(by[i], 1);
}

static bool is_always_positive(const struct chunk_summary *chunk, enum column column) {
    return chunk->columns[column].known == chunk->rows && chunk->columns[column].min > 0;
}

// Returns false when a product overflows.
static bool scale(const struct measurer *measurer, const struct quantity_kind *kind,
                  uint64_t *values, size_t count) {
    const struct input *period = &measurer->inputs[COLUMN_PERIOD];
    if (period->is_uniform && period->values[0] == 1)
        return true;
    bool overflows = false;
    if (largest_amount(kind, measurer->chunk) < UINT64_MAX)
        multiply(values, period->values, count);
    else
        for (size_t i = 0; i < count; i++)
            overflows |= __builtin_mul_overflow(values[i], period->values[i], &values[i]);
    return !overflows;
}

// False when no event of the chunk adds anything by this term.
static bool plan_step(const struct chunk_summary *chunk, const struct term *term,
                      const uint64_t *operands, struct step *step) {
    const struct event_amount *amount = term->amount;
    *step = (struct step){.amount = amount,
                          .raises_zero = amount && amount->is_at_least_one &&
                                         !is_always_positive(chunk, amount->column)};
    for (size_t i = 0; i < test_count(term); i++) {
        enum passing passing = event_test_passing(term->tests[i], operands[i], chunk);
        if (passing == NONE_PASS)
            return false;
        if (passing == SOME_MAY_PASS) {
            step->tests[step->test_count] = term->tests[i];
            step->operands[step->test_count++] = operands[i];
        }
    }
    return !amount || amount->is_at_least_one || chunk->columns[amount->column].known;
}

// Whether the chunk's summary alone gives every event's amount.
static bool find_uniform_amount(const struct measurer *measurer, const struct quantity *quantity,
                                const struct output *output, uint64_t *amount) {
    *amount = 0;
    if (!output->step_count)
        return true;
    const struct step *step = output->steps;
    const struct input *input = step->amount ? &measurer->inputs[step->amount->column] : NULL;
    if (step->test_count || quantity->kind->divisor || (input && !input->is_uniform))
        return false;
    *amount = input ? max_u64(input->values[0], step->raises_zero) : 1;
    if (!*amount || !quantity->kind->is_scaled)
        return true;
    return measurer->inputs[COLUMN_PERIOD].is_uniform && scale(measurer, quantity->kind, amount, 1);
}

static bool always_adds(const struct chunk_summary *chunk, const struct quantity_kind *kind,
                        const struct step *step) {
    const struct column_summary *period = &chunk->columns[COLUMN_PERIOD];
    if (step->test_count || kind->divisor || (kind->is_scaled && period->known && !period->min))
        return false;
    return !step->amount || step->raises_zero || is_always_positive(chunk, step->amount->column);
}

static void seek_output(struct measurer *measurer, const struct quantity *quantity,
                        struct output *output) {
    const struct quantity_kind *kind = quantity->kind;
    output->step_count = 0;
    for (size_t i = 0; quantity->recorded && i < term_count(kind); i++)
        output->step_count += plan_step(measurer->chunk, &kind->terms[i], output->operands[i],
                                        &output->steps[output->step_count]);
    uint64_t amount;
    output->amounts.is_uniform = find_uniform_amount(measurer, quantity, output, &amount);
    if (output->amounts.is_uniform)
        fill(output->amounts.values, amount);
    output->amounts.is_positive =
        output->amounts.is_uniform ? amount > 0 : always_adds(measurer->chunk, kind, output->steps);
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
    if (input->is_uniform || measurer->read_inputs & COLUMN_BIT(column))
        return NULL;
    measurer->read_inputs |= COLUMN_BIT(column);
    if (column != COLUMN_PERIOD || measurer->chunk->columns[column].known == measurer->chunk->rows)
        return batch_read(batch, column, input->values, NULL);
    uint8_t known[BATCH_ROWS];
    TRY(batch_read(batch, column, input->values, known));
    count_unknown_as_one(input->values, known, batch->count);
    return NULL;
}

static struct error *run_step(struct measurer *measurer, const struct batch *batch,
                              const struct step *step, uint64_t *values) {
    if (step->amount && !step->raises_zero && !step->test_count)
        return batch_read(batch, step->amount->column, values, NULL);
    const uint64_t *amounts = measurer->ones;
    if (step->amount) {
        TRY(read_input(measurer, batch, step->amount->column));
        amounts = measurer->inputs[step->amount->column].values;
    }
    if (step->raises_zero) {
        raise_zeros(values, amounts, batch->count);
        amounts = values;
    }
    for (size_t i = 0; i < step->test_count; i++) {
        TRY(read_input(measurer, batch, step->tests[i]->column));
        if (step->tests[i]->how == TEST_SAME_AS)
            TRY(read_input(measurer, batch, step->operands[i]));
        apply_test(step->tests[i], step->operands[i], measurer->inputs, amounts, values,
                   batch->count);
        amounts = values;
    }
    if (amounts != values)
        memcpy(values, amounts, batch->count * sizeof *values);
    return NULL;
}

static struct error *measure(struct measurer *measurer, const struct batch *batch, size_t place) {
    const struct output *output = &measurer->outputs[place];
    uint64_t *values = output->amounts.values;
    TRY(run_step(measurer, batch, output->steps, values));
    for (size_t i = 1; i < output->step_count; i++) {
        TRY(run_step(measurer, batch, &output->steps[i], measurer->later_term));
        add(values, measurer->later_term, batch->count);
    }
    const struct quantity_kind *kind = measurer->metrics->quantities[place].kind;
    if (kind->is_scaled) {
        TRY(read_input(measurer, batch, COLUMN_PERIOD));
        if (!scale(measurer, kind, values, batch->count))
            return overflow_error(measurer->metrics, place);
    }
    if (kind->divisor) {
        TRY(read_input(measurer, batch, kind->divisor->column));
        divide(values, measurer->inputs[kind->divisor->column].values, batch->count);
    }
    return NULL;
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
    size_t kept = rows_of_values(marks, batch->count, 0, places);
    for (size_t i = 0; i < varying_count; i++)
        rows_pick(places, kept, varying[i], 0, varying[i]);
    for (size_t row = 0; row < kept; row++)
        measurer->kept[row] = batch->rows ? batch->rows[places[row]] : batch->first + places[row];
    batch->rows = measurer->kept;
    batch->count = kept;
}

struct error *measurer_run(struct measurer *measurer, struct batch *batch) {
    measurer->read_inputs = 0;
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
