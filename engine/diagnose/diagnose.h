// Does the expert's drill, and says what is wrong. Findings rest on tokens alone, so no rc file
// changes them; only the objects that the user asks to balance are looked up by name.
#pragma once

#include "diagnose/diagnosis.h"
#include "query/analysis.h"

// `diagnosis` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *diagnose(struct analysis *analysis, const struct diagnose_request *request,
                                  struct diagnosis *diagnosis);
