// A diagnosis with all that its pictures need, as JSON. The page's overview, the HTML report and
// the Markdown report are three ways to show it.
#pragma once

#include "output/file_findings.h"

#include <jansson.h>

// The caller owns each result. A limit of 0 keeps every finding.
MUST_CHECK struct error *story_of_run(struct analysis *analysis, const struct diagnosis *diagnosis,
                                      size_t limit, json_t **story);
// A story for each diagnosis that is shown. `scaling` is borrowed.
MUST_CHECK struct error *story_of_files(struct analysis *analysis,
                                        const struct file_findings *found, json_t *scaling,
                                        size_t limit, json_t **report);
// What `mobj scale` left beside these files, if they are its runs; else JSON's null.
MUST_CHECK struct error *scaling_beside(const string_list *files, json_t **scaling);

void report_print_markdown(FILE *out, const json_t *report);
void report_print_html(FILE *out, const json_t *report);
