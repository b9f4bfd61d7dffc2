// One diagnosis as text, CSV and JSON.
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

// As text, without the filter.
void findings_print(FILE *out, const struct diagnosis *diagnosis, struct findings_style style);

// A `file` of NULL is for a grid without that column.
void findings_begin_csv(struct grid *grid, bool names_files);
void findings_add_csv(struct grid *grid, const struct diagnosis *diagnosis, size_t limit,
                      const char *file);

void exhibit_print(FILE *out, const struct exhibit *exhibit, int indent, size_t limit);
// The leading rows in words, for a report to lay out. The caller owns it.
json_t *exhibit_as_shown(const struct exhibit *exhibit, size_t limit);

// What `mobj diagnose --together --format json` prints, notes included. The caller owns it.
MUST_CHECK struct error *findings_json(struct analysis *analysis,
                                       const struct diagnose_request *request, json_t **json);
