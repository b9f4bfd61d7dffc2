// What follows from a row of the table of metrics without reading any event.
#pragma once

#include "query/plan/metric_table.h"

// The bit set of a TEST_ONE_OF, the bits of a TEST_ANY_BIT, or the id for a TEST_OWN_COUNTER.
uint64_t event_test_operand(const struct event_test *test, uint64_t counter);

enum passing {
    NONE_PASS,
    SOME_MAY_PASS,
    ALL_PASS,
};

// What the chunk's summary shows of its events.
enum passing event_test_passing(const struct event_test *test, uint64_t operand,
                                const struct chunk_summary *chunk);

// What an event adds to the quantity, in the filter language. The caller frees it.
char *quantity_expression(const struct quantity_kind *kind, uint64_t counter);

// No event of the chunk adds more than this to the quantity.
uint64_t largest_amount(const struct quantity_kind *kind, const struct chunk_summary *chunk);
