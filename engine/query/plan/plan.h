// A query made ready to run: its compiled keys, its metrics and order, and its tuples' layout.
#pragma once

#include "expr/shapes.h"
#include "query/groups/packing.h"
#include "query/plan/metrics.h"
#include "query/plan/selection.h"

enum {
    BITMAP_BITS = 64
};

// A count of distinct threads or CPUs. Up to BITMAP_BITS of them are a bitmap in the group's
// tuple. More are gathered apart, in a bitmap for each group and run of BITMAP_BITS values.
struct distinct {
    size_t quantity;
    enum column column;
    uint64_t least;
    bool is_apart;
    struct packing packing; // when apart: the keys, then the run
};

struct plan {
    struct analysis *analysis;
    const struct query *query;
    struct selection selection;
    uint64_t most_events;

    struct expr *keys; // NULL without any
    size_t key_count;
    struct shape shapes[QUERY_KEYS_LIMIT];
    struct range ranges[QUERY_KEYS_LIMIT];

    struct metrics metrics;
    size_t lead_metric;
    enum {
        ORDER_METRIC, // the lead metric
        ORDER_KEY,
        ORDER_NAME
    } order;
    bool reverse;

    struct packing packing;
    struct tuple_shape shape;
    size_t words[QUANTITIES_LIMIT];        // where the tuple has each quantity
    uint8_t value_bits[TUPLE_WORDS_LIMIT]; // the most that one event's tuple uses of each word
    // Where it has its highest address space, and next the negation of its lowest; or 0.
    size_t spaces_word;
    struct column_summary spaces;

    struct distinct distincts[2];
    size_t distinct_count;

    // Inclusive quantities are gathered by keys and stack, and spread over the frames afterwards.
    size_t inclusive[QUANTITIES_LIMIT];
    size_t inclusive_count;
    struct packing stack_packing;
};

void plan_deinit(struct plan *plan);

// Where a tuple has the lead metric, or a ratio's dividend.
static inline size_t plan_lead_word(const struct plan *plan) {
    return plan->words[plan->metrics.items[plan->lead_metric].quantity];
}

// Whether the summaries show that a word's total stays below 2^63.
static inline bool plan_sum_is_small(const struct plan *plan, size_t word) {
    return plan->value_bits[word] < __builtin_clzll(plan->most_events | 1);
}

// A value of a metric, from a tuple or from totals that are laid out as one.
union metric_value plan_metric_value(const struct plan *plan, size_t metric, const uint64_t *tuple);

bool plan_fills_buckets(const struct plan *plan); // of time, where no event lies
bool plan_lead_adds_up(const struct plan *plan);  // over events
