// Lengths and ranges of time, as people type them.
#pragma once

#include "store/clip_range.h"

#include <stdbool.h>

// Seconds, or a number with a unit: 2.5, 250ms.
bool parse_seconds(const char *value, uint64_t *nanoseconds);
// FROM..TO, in those forms. Either may be left out.
bool parse_time_range(const char *range, struct clip *clip);
