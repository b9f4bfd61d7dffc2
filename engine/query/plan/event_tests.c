#include "query/plan/event_tests.h"

#include <inttypes.h>

enum {
    SET_BITS = 64
};

uint64_t event_test_operand(const struct event_test *test, uint64_t counter) {
    if (test->how == TEST_OWN_COUNTER)
        return counter;
    if (!test->trait)
        return test->operand;
    return test->column == COLUMN_KIND ? kinds_with(test->trait) : wait_kinds_with(test->trait);
}

struct bounds {
    uint64_t low, high;
};

static struct bounds bounds_of(const struct chunk_summary *chunk, enum column column) {
    const struct column_summary *summary = &chunk->columns[column];
    return (struct bounds){summary->known == chunk->rows ? summary->min : 0,
                           summary->known ? summary->max : 0};
}

static enum passing passing_if_equal(struct bounds one, struct bounds other) {
    if (one.high < other.low || other.high < one.low)
        return NONE_PASS;
    return one.low == one.high && other.low == other.high ? ALL_PASS : SOME_MAY_PASS;
}

static enum passing passing_if_one_of(const struct chunk_summary *chunk, enum column column,
                                      value_set set) {
    struct column_summary summary = chunk->columns[column];
    value_set unknown = summary.known == chunk->rows ? 0 : VALUE_BIT(0);
    if (!summary_may_hold(summary, set) && !(unknown & set))
        return NONE_PASS;
    return summary_may_hold(summary, ~set) || unknown & ~set ? SOME_MAY_PASS : ALL_PASS;
}

static enum passing passing_if_any_bit(const struct chunk_summary *chunk, enum column column,
                                       uint64_t bits) {
    struct bounds values = bounds_of(chunk, column);
    if (values.low == values.high)
        return values.low & bits ? ALL_PASS : NONE_PASS;
    return summary_may_have_bits(chunk->columns[column], bits) ? SOME_MAY_PASS : NONE_PASS;
}

static enum passing opposite(enum passing passing) {
    return passing == ALL_PASS ? NONE_PASS : passing == NONE_PASS ? ALL_PASS : SOME_MAY_PASS;
}

enum passing event_test_passing(const struct event_test *test, uint64_t operand,
                                const struct chunk_summary *chunk) {
    struct bounds values = bounds_of(chunk, test->column);
    switch (test->how) {
    case TEST_ONE_OF:
        return passing_if_one_of(chunk, test->column, operand);
    case TEST_ANY_BIT:
        return passing_if_any_bit(chunk, test->column, operand);
    case TEST_NO_BIT:
        return opposite(passing_if_any_bit(chunk, test->column, operand));
    case TEST_SAME_AS:
        return passing_if_equal(values, bounds_of(chunk, operand));
    default:
        return passing_if_equal(values, (struct bounds){operand, operand});
    }
}

uint64_t largest_amount(const struct quantity_kind *kind, const struct chunk_summary *chunk) {
    uint64_t largest = 1;
    EACH(term, kind->terms, term_count(kind))
        if (term->amount)
            largest = max_u64(largest, bounds_of(chunk, term->amount->column).high);
    uint64_t period = kind->is_scaled ? max_u64(bounds_of(chunk, COLUMN_PERIOD).high, 1) : 1;
    return __builtin_mul_overflow(largest, period, &largest) ? UINT64_MAX : largest;
}

// As runs of values, each of which compiles to one or two comparisons.
static void add_one_of(struct text *text, const char *token, uint64_t set) {
    text_format(text, "(KNOWN(%s) ? %s : 0) IN (", token, token);
    const char *separator = "";
    for (unsigned first = 0; first < SET_BITS; first++) {
        if (!(set >> first & 1))
            continue;
        unsigned last = first;
        while (last + 1 < SET_BITS && set >> (last + 1) & 1)
            last++;
        text_format(text, "%s%u..%u", separator, first, last);
        separator = ",";
        first = last;
    }
    text_add(text, ")");
}

static void add_test(struct text *text, const struct event_test *test, uint64_t counter) {
    if (test->how == TEST_ONE_OF)
        add_one_of(text, test->expression, event_test_operand(test, counter));
    else if (test->how == TEST_OWN_COUNTER)
        text_format(text, "KNOWN(COUNTER) && COUNTER == %" PRIu64, counter);
    else
        text_add(text, test->expression);
}

static void add_amount(struct text *text, const struct event_amount *amount) {
    if (!amount)
        text_add(text, "1");
    else if (amount->is_at_least_one)
        text_format(text, "(KNOWN(%s) && %s ? %s : 1)", amount->token, amount->token,
                    amount->token);
    else
        text_format(text, "(KNOWN(%s) ? %s : 0)", amount->token, amount->token);
}

char *quantity_expression(const struct quantity_kind *kind, uint64_t counter) {
    struct text text = {0};
    text_add(&text, "(");
    EACH(term, kind->terms, term_count(kind)) {
        for (size_t i = 0; i < test_count(term); i++) {
            add_test(&text, term->tests[i], counter);
            text_add(&text, i + 1 < test_count(term) ? " && " : " ? ");
        }
        add_amount(&text, term->amount);
        text_add(&text, kind->is_scaled ? " * (KNOWN(PERIOD) ? PERIOD : 1)" : "");
        if (kind->divisor)
            text_format(&text, " / %s", kind->divisor->token);
        text_add(&text, test_count(term) ? " : " : "");
    }
    text_add(&text, test_count(kind->terms) ? "0)" : ")");
    return text_take(&text);
}
