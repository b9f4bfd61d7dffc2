// Runs a plan over the events, on all cores, and leaves its groups and totals.
#pragma once

#include "query/groups/groups.h"
#include "query/run/cost_sieve.h"

struct tallies { // what the notes need, counted in the same pass
    uint64_t events;
    uint64_t cost, resampled_cost; // in the lead metric where it adds up, else in events
    uint64_t reasons[REASON_COUNT];
};

struct gathering {
    struct gate *gate; // if any, it picks the records that reach the groups
    size_t stride;     // if not 0, only one chunk in so many is read

    const struct plan *plan;
    unsigned workers;
    struct arena *arena;
    struct groups *groups;
    uint64_t group_count;
    uint64_t totals[RECORD_WORDS_LIMIT]; // laid out as a record
    struct tallies tallies;
    bool has_too_many_buckets; // so a time object's empty ones were left out

    struct groups *by_stack;  // or NULL
    struct groups *by_run[2]; // for each distinct count that is apart
    struct pass *passes;      // each worker's
};

// `gathering` must be zeroed but for its gate and stride, and deinitialised after a failure too.
MUST_CHECK struct error *gather(struct gathering *gathering, const struct plan *plan);
void gathering_deinit(struct gathering *gathering);

unsigned gathering_workers(const struct plan *plan);
bool gathers_in_arrays(const struct plan *plan); // and not in hash tables

// Whether `cost` is in the lead metric.
bool tallies_use_lead_metric(const struct plan *plan);
