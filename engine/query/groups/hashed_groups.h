// Gathers full tuples by key, in hash tables. A worker gathers in a small table of its own while
// that pays, and passes the rest on to shared radix partitions.
#pragma once

#include "query/groups/slots.h"

struct hashed_groups;

struct hashed_groups *hashed_groups_create(struct tuple_shape shape, unsigned workers,
                                           struct arena *arena);
void hashed_groups_destroy(struct hashed_groups *groups);

MUST_CHECK struct error *hashed_groups_add(struct hashed_groups *groups, unsigned worker,
                                           const uint64_t *const *columns, size_t count);
// Ends the adding, and gives the number of groups.
MUST_CHECK struct error *hashed_groups_finish(struct hashed_groups *groups, uint64_t *count);

// The groups then lie in tables, which tasks may go through at once.
size_t hashed_groups_table_count(const struct hashed_groups *groups);
const struct slots *hashed_groups_table(const struct hashed_groups *groups, size_t table);
