// What was recorded: the facts of each file, and the shares of samples by origin and reason.
#pragma once

#include "output/output.h"
#include "views/info_json.h"

MUST_CHECK struct error *info_show(FILE *out, struct analysis *analysis, const string_list *names,
                                   enum output_format format);
