// Private to diagnose/: what threads use a contended line for, and the advice that fits that.
#pragma once

#include "diagnose/sharing/line_bytes.h"

// Writes the advice and the evidence `use`. False, and nothing written, for any other use.
bool advise_by_use(const struct survey *survey, const struct line_bytes *bytes,
                   struct finding *finding);
// Names the trial pad-heap, where the line may hold several heap blocks.
MUST_CHECK struct error *offer_padding(const struct survey *survey, const struct line *line,
                                       const char *clause, struct finding *finding);
