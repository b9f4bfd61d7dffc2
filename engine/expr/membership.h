// IN, SOME IN and ORDERED IN: tests between lists, ranges and the matches of patterns.
// Private to expr/.
#pragma once

#include "expr/lowering.h"

MUST_CHECK struct error *lower_membership(struct lowering *lowering, const struct syntax_node *test,
                                          node_id *truth);
