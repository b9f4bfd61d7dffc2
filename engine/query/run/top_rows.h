// Gathers only the groups that can be among a table's first rows, where there are very many more.
// The rows, the totals and the number of groups are those that gathering all would give.
#pragma once

#include "query/run/gather.h"

// As gather(), which it leaves to gather everything where a sieve would not pay.
MUST_CHECK struct error *gather_top_rows(struct gathering *gathering, const struct plan *plan);
