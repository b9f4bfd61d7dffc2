// The groups of the latest questions. A later one that differs only in its order or its page of
// rows then needs no pass over the events.
#pragma once

#include "query/run/gathering.h"

struct kept_groups; // of one analysis: see analysis_keep_groups_in()

struct kept_groups *kept_groups_create(void);
void kept_groups_destroy(struct kept_groups *kept);
DEFINE_CLEANUP(kept_groups)

// As gather_top_rows(), but through `kept` unless that is NULL. The groups may be gone after the
// next call.
MUST_CHECK struct error *gather_or_recall(struct kept_groups *kept, struct gathering *gathering,
                                          const struct plan *plan);
