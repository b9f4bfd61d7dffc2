// Chooses a table's metrics and order: as asked, else by dmetrics and dsort, else as suits its
// objects and what was recorded.
#pragma once

#include "query/plan/plan.h"

MUST_CHECK struct error *choose_metrics_and_order(struct plan *plan, const char *metrics);

// For a table that the default metrics left empty: the metrics of intervals that may fill it, or
// NULL when none were recorded.
const char *choose_interval_metrics(const struct plan *plan);
