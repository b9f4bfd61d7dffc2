// Runs a plan over the events, on all cores, and leaves its groups and totals.
#pragma once

#include "query/run/gathering.h"

// `gathering` must be zeroed but for its first three members, and deinitialised after a failure
// too.
MUST_CHECK struct error *gather(struct gathering *gathering, const struct plan *plan);
void gathering_deinit(struct gathering *gathering); // leaves it zeroed

unsigned gathering_workers(const struct plan *plan);
struct groups_options gathering_options(const struct plan *plan); // but for the arena
