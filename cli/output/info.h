// What was recorded: the facts of each file, and the shares of samples by origin and reason.
#pragma once

#include "output/output.h"

// `names` are the files as the user gave them.
MUST_CHECK struct error *info_to_json(struct analysis *analysis, const string_list *names,
                                      json_t **out);
MUST_CHECK struct error *info_show(FILE *out, struct analysis *analysis, const string_list *names,
                                   enum output_format format);
