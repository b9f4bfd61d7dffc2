// Gathers tuples by key, from many threads, in memory that follows the number of keys.
//
// Few possible keys index an array for each worker. Otherwise a worker gathers in a small hash
// table of its own while that pays, and passes the rest on to shared radix partitions.
#pragma once

#include "query/groups/arena.h"
#include "query/groups/tuple.h"

struct groups_options {
    struct tuple_shape shape;
    uint64_t largest_key; // of the first word
    uint64_t most_tuples; // an estimate, to choose the method
    unsigned workers;
    struct arena *arena; // outlives the groups
};

bool groups_suit_arrays(const struct groups_options *options);

struct groups;

struct groups *groups_create(const struct groups_options *options);
void groups_destroy(struct groups *groups);
DEFINE_CLEANUP(groups)

// `columns` has an array of `count` values for each word of the tuple.
MUST_CHECK struct error *groups_add(struct groups *groups, unsigned worker,
                                    const uint64_t *const *columns, size_t count);
MUST_CHECK struct error *groups_add_one(struct groups *groups, unsigned worker,
                                        const uint64_t *tuple);
// Ends the adding, and gives the number of groups.
MUST_CHECK struct error *groups_finish(struct groups *groups, uint64_t *count);

// Gets runs of slots, some of them empty, which live as long as the arena.
typedef struct error *groups_visitor(void *context, unsigned worker, const uint64_t *slots,
                                     size_t count);

// After groups_finish: on all workers, in no order.
MUST_CHECK struct error *groups_visit(struct groups *groups, groups_visitor *visit, void *context);
