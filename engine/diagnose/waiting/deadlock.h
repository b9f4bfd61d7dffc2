// Private to diagnose/: threads that still wait as the recording ends, each for the next, in a
// ring.
#pragma once

#include "diagnose/survey.h"

// Adds a finding of lock contention for each, however little time it has cost, and claims its
// locks.
MUST_CHECK struct error *report_deadlocks(struct survey *survey);
// A clause for the waits that have lasted long and still go on at the end. The caller frees it.
char *hung_clause(const struct survey *survey);
