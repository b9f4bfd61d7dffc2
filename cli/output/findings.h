// Findings as text, CSV and JSON.
#pragma once

#include "diagnose/diagnose.h"
#include "diagnose/diagnosis_json.h"
#include "output/output.h"

struct findings_style {
    enum output_format format;
    size_t limit; // 0 is all
    // The words of a `mobj report` that opens the same files with the same objects; without them,
    // text shows each filter alone.
    const string_list *report;
};

void findings_print(FILE *out, const struct diagnosis *diagnosis, struct findings_style style);

// The leading rows in words, for a report to lay out. The caller owns it.
json_t *exhibit_as_shown(const struct exhibit *exhibit);

// Diagnoses the events that query->filter keeps, and prints query->limit findings.
MUST_CHECK struct error *findings_show(FILE *out, struct analysis *analysis,
                                       const struct query *query, enum output_format format);

// What `mobj diagnose --format json` prints for that request, notes included. The caller owns it.
MUST_CHECK struct error *findings_json(struct analysis *analysis,
                                       const struct diagnose_request *request, json_t **json);
