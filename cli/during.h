// The range of time that --during, and the analyzer's parameter of that name, give as FROM..TO.
#pragma once

#include "store/clip.h"

// Clips the experiment to the range. NULL takes the clip away.
MUST_CHECK struct error *clip_during(struct experiment *experiment, const char *range);
