// Findings as text, CSV and JSON.
#pragma once

#include "output/output.h"

// Diagnoses the events that query->filter keeps, and prints query->limit findings (0 is all).
MUST_CHECK struct error *findings_show(FILE *out, struct analysis *analysis,
                                       const struct query *query, enum output_format format);

// What `mobj diagnose --format json` prints for that filter, notes included. The caller owns it.
MUST_CHECK struct error *findings_json(struct analysis *analysis, const char *filter,
                                       json_t **json);
