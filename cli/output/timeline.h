// The thread timeline as text, CSV and JSON.
#pragma once

#include "output/output.h"
#include "views/timeline.h"

json_t *timeline_to_json(const struct catalog *catalog, const struct timeline *timeline);
