// A diagnosis with all that its pictures need, as JSON. The page's overview, the HTML report and
// the Markdown report are three ways to show it.
#pragma once

#include "diagnose/diagnosis.h"
#include "query/analysis.h"

#include <jansson.h>

// The caller owns each result. A limit of 0 keeps every finding.
MUST_CHECK struct error *story_of_run(struct analysis *analysis,
                                      const struct diagnose_request *request, size_t limit,
                                      json_t **story);
// A story for each of a few files, or one for many, and the curve of a `mobj scale` folder.
MUST_CHECK struct error *story_of_files(struct analysis *analysis, const string_list *files,
                                        const struct diagnose_request *request, size_t limit,
                                        json_t **report);
// What `mobj scale` left beside these files, if they are its runs; else JSON's null.
MUST_CHECK struct error *scaling_beside(const string_list *files, json_t **scaling);

void report_print_markdown(FILE *out, const json_t *report);
void report_print_html(FILE *out, const json_t *report);
