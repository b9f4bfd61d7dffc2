// What was recorded, as JSON.
#pragma once

#include "query/analysis.h"

#include <jansson.h>

// `names` are the files as the user gave them.
MUST_CHECK struct error *info_to_json(struct analysis *analysis, const string_list *names,
                                      json_t **out);
