// Gathers tuples by key, from many threads, in memory that follows the number of keys.
//
// Keys of one word go to a lean table for each worker. What those cannot hold, and keys of more
// words, go to hash tables.
#pragma once

#include "base/key_index.h"
#include "query/groups/arena.h"
#include "query/groups/tuple.h"

struct groups_options {
    struct tuple_shape shape;
    const uint8_t *value_bits; // for each word of the tuple, the most that its values use
    bool keeps_zeros;          // so that a tuple of zeros makes a group
    bool is_scattered;         // keys that lie close are known to be rare
    uint64_t largest_key;      // of the first word
    uint64_t most_tuples;      // an estimate, to choose the method
    unsigned workers;
    struct arena *arena; // outlives the groups
};

// Whether every possible key can have a slot.
bool groups_suit_arrays(const struct groups_options *options);
// Whether keys like the sample's lie close enough for pages of slots.
bool groups_suit_pages(const struct groups_options *options, const struct key_index *sample);

struct groups;

struct groups *groups_create(const struct groups_options *options);
void groups_destroy(struct groups *groups);
DEFINE_CLEANUP(groups)

// `columns` has an array of up to BATCH_ROWS values for each word of the tuple. A tuple that comes
// alone may use more than its `value_bits`.
MUST_CHECK struct error *groups_add(struct groups *groups, unsigned worker,
                                    const uint64_t *const *columns, size_t count);
MUST_CHECK struct error *groups_add_one(struct groups *groups, unsigned worker,
                                        const uint64_t *tuple);
// Ends the adding, and gives the number of groups.
MUST_CHECK struct error *groups_finish(struct groups *groups, uint64_t *count);

// After groups_finish: on all workers, in no order.
MUST_CHECK struct error *groups_visit(struct groups *groups, struct tuple_visitor visitor);
