// The listing of a function's machine code.
#pragma once

#include "views/listing.h"

// Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *code_listing_init(struct listing *view, struct analysis *analysis,
                                           const struct query *query, const char *function);
