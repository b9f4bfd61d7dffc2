// The table of metrics. A row says which events count and what each of them adds; the batch
// kernels (run/measure.c) and the metric's expression both follow from it.
#pragma once

#include "query/table.h"

// A question about one column of an event. An unknown value reads as 0.
struct event_test {
    enum column column;
    enum {
        TEST_ONE_OF,     // the value's bit is set in `operand`, or the value has `trait`
        TEST_ANY_BIT,    // the value has one of the bits of `operand`
        TEST_NO_BIT,     // it has none of them
        TEST_SAME_AS,    // the value is that of the column `operand`
        TEST_OWN_COUNTER // the value is the id of the quantity's counter
    } how;
    uint64_t operand;
    unsigned trait;         // of an event kind or a wait kind
    const char *expression; // for TEST_ONE_OF, only the column's token
};

// What an event adds: the value of a column, where it is known.
struct event_amount {
    enum column column;
    const char *token;
    bool is_at_least_one;
};

enum {
    TERM_TESTS_LIMIT = 3,
    TERMS_LIMIT = 2,
};

// An event that passes all the tests adds the amount, or 1 where there is none.
struct term {
    const struct event_test *tests[TERM_TESTS_LIMIT];
    const struct event_amount *amount;
};

struct quantity_kind {
    const char *name, *unit;
    const char *meaning;
    const char *remedy;    // how to record it
    const char *unit_fact; // where each file has its own unit
    enum metric_form form;

    struct term terms[TERMS_LIMIT];     // no event passes the tests of two; see `term_count`
    bool is_scaled;                     // by the event's PERIOD
    const struct event_amount *divisor; // after scaling; a test must keep out 0
    enum column column;                 // of a METRIC_DISTINCT; also see `is_shown_by_column`

    // A file has recorded the quantity if any of these holds, or if the row has none of them.
    const char *fact;                  // it has this fact
    bool comes_with_clock;             // mobj sampled it by the clock
    bool is_shown_by_column;           // some event knows `column`
    const struct event_test *shown_by; // some event may pass this test
};

extern const struct quantity_kind quantity_kinds[];
extern const size_t quantity_kind_count;
extern const struct quantity_kind counter_kind; // of every counter; its name is the counter's

const struct quantity_kind *quantity_kind_find(const char *name); // or NULL

static inline size_t term_count(const struct quantity_kind *kind) {
    size_t count = 1;
    while (count < TERMS_LIMIT && kind->terms[count].tests[0])
        count++;
    return count;
}

static inline size_t test_count(const struct term *term) {
    size_t count = 0;
    while (count < TERM_TESTS_LIMIT && term->tests[count])
        count++;
    return count;
}
