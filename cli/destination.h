// Where a verb's output goes: stdout, or the file of -o. A regular file appears whole or not at
// all, and one that it replaces stays until then.
#pragma once

#include "base/error.h"

struct destination {
    FILE *out;
    const char *name;       // as given
    char *working, *target; // NULL where the bytes go straight to their place
};

// NULL and "-" are stdout. Refuses to replace a recording. Deinitialise the zeroed result after a
// failure too.
MUST_CHECK struct error *destination_open(struct destination *destination, const char *name);
MUST_CHECK struct error *destination_finish(struct destination *destination);
void destination_deinit(struct destination *destination);
