// A query made ready to run: its compiled keys, its metrics and order, and its records' layout.
#pragma once

#include "query/groups/packing.h"
#include "query/objects/shapes.h"
#include "query/plan/metrics.h"
#include "query/run/selection.h"

enum {
    BITMAP_BITS = 64
};

// A count of distinct threads or CPUs. Up to BITMAP_BITS of them are a bitmap in the group's
// record. More are gathered apart, in a bitmap for each group and run of BITMAP_BITS values.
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
    struct record_shape shape;
    size_t words[QUANTITIES_LIMIT]; // where the record has each quantity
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

// `plan` must be zeroed, and deinitialised after a failure too. `metrics` is a list of names, or
// NULL for the defaults.
MUST_CHECK struct error *plan_init(struct plan *plan, struct analysis *analysis,
                                   const struct query *query, const char *metrics);
void plan_deinit(struct plan *plan);

// Where a record has the lead metric, or a ratio's dividend.
static inline size_t plan_lead_word(const struct plan *plan) {
    return plan->words[plan->metrics.items[plan->lead_metric].quantity];
}

// A value of a metric, from a record or from totals that are laid out as one.
union metric_value plan_metric_value(const struct plan *plan, size_t metric,
                                     const uint64_t *record);
