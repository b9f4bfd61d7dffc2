// Says which range of time an answer covers.
#pragma once

#include "query/analysis.h"

// A sentence for the caller to free; NULL where the answer covers the whole run.
char *clip_sentence(const struct analysis *analysis);
