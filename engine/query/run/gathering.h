// The groups and totals of one run of a plan, which its stages fill in turn.
#pragma once

#include "query/groups/groups.h"
#include "query/run/cost_sieve.h"

struct tallies { // what the notes need, counted in the same pass
    uint64_t events;
    uint64_t cost, resampled_cost; // in the lead metric where it adds up, else in events
    uint64_t reasons[REASON_COUNT];
};

struct gathering {
    struct sieve *sieve;      // if any, it picks the tuples that reach the groups
    struct key_index *sample; // if any, it gets the first keys instead; for one chunk only
    size_t stride;            // if not 0, only one chunk in so many is read

    const struct plan *plan;
    unsigned workers;
    struct arena *arena;
    struct groups *groups;
    bool has_arrays; // with a slot for every possible key
    bool is_partial; // a sieve kept out the groups that cannot be among the plan's rows
    bool is_lent;    // its groups belong to another
    uint64_t group_count;
    uint64_t totals[TUPLE_WORDS_LIMIT]; // laid out as a tuple
    struct tallies tallies;
    bool has_too_many_buckets; // so a time object's empty ones were left out

    struct groups *by_stack;  // or NULL
    struct groups *by_run[2]; // for each distinct count that is apart
    struct pass *passes;      // each worker's
};
