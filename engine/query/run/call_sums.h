// Inclusive metrics for a table with one object, in time that follows the number of stacks and not
// their depth. The stacks form a tree. A subtree's cost goes to each key at its root, unless that
// key is further up too.
#pragma once

#include "query/run/gathering.h"

// After the groups by stack are finished.
MUST_CHECK struct error *add_call_sums(const struct gathering *gathering);
