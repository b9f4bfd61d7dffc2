// What an operation can give, knowing only bounds on its operands. Private to expr/.
//
// On operands that are single values this is exact, so the one analysis folds constants, evaluates
// an imagined event, plans each chunk and decides which chunks to skip.
#pragma once

#include "expr/node.h"

struct range range_union(struct range first, struct range second);
struct range range_of(const struct node *node, const struct range operands[3]);
struct range range_of_entries(const struct lookup *lookup, size_t first, size_t last);
// The operand that the node equals for every event within the ranges, or -1.
int operand_passed_through(const struct node *node, const struct range operands[3]);
