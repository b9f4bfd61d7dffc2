// Tests between the call stack and a constant set. Each becomes one lookup by stack id.
// Private to expr/.
#pragma once

#include "expr/sets.h"

MUST_CHECK struct error *lower_stack_test(struct lowering *lowering, enum syntax_kind kind,
                                          const struct set *left, const struct set *right,
                                          node_id *truth);
