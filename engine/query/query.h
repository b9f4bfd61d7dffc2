// The one question that every verb asks: filter the events, group them, measure each group.
#pragma once

#include "query/analysis.h"
#include "query/table.h"

// On failure the table is left zeroed.
MUST_CHECK struct error *query_run(struct analysis *analysis, const struct query *query,
                                   struct table *table);
