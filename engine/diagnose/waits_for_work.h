// Private to diagnose/: sleeps that lose no time, though they are on no condition variable.
#pragma once

#include "store/catalog.h"

// A clause, never unknown, for the events in a call that waits for a request, a child or a signal.
// The caller frees it.
char *waits_for_work_clause(const struct catalog *catalog);
