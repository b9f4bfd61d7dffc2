// The thread timeline as text, CSV and JSON.
#pragma once

#include "output/output.h"
#include "views/timeline.h"

// For `report --timeline` and the shell: bins the events that query->filter keeps, over their own
// stretch of time, and prints query->limit threads. Text is as wide as the terminal.
MUST_CHECK struct error *timeline_show(FILE *out, struct analysis *analysis,
                                       const struct query *query, enum output_format format);

json_t *timeline_to_json(const struct catalog *catalog, const struct timeline *timeline);
