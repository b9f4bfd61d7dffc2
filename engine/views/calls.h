// Who calls whom: one function's callers and callees, and the whole call tree.
#pragma once

#include "views/costs.h"

struct call_share {
    uint64_t function; // 0 for a stack that begins in the function, or an unnamed frame
    struct cost cost;  // the part of the function's inclusive cost that passes through it
};

typedef ARRAY(struct call_share) call_shares;

// The callers add up to `inclusive`, and so do the callees with `exclusive`. Under recursion the
// outermost call has the caller, and the innermost the callee.
struct callers {
    struct table stacks; // for its metrics, totals, filter and notes
    struct function_set function;
    struct cost inclusive, exclusive;
    call_shares callers, callees; // costliest first
};

// Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *callers_init(struct callers *view, struct analysis *analysis,
                                      const struct query *query, const char *function);
void callers_deinit(struct callers *view);

struct call_node {
    uint64_t function;
    size_t parent, depth; // the root is its own parent
    struct cost inclusive, exclusive;
};

struct calltree {
    struct table stacks;
    ARRAY(struct call_node) nodes; // the root first; then depth first, costlier children earlier
    size_t hidden;
};

// Keeps the `most` costliest nodes below the root, or all for 0.
MUST_CHECK struct error *calltree_init(struct calltree *view, struct analysis *analysis,
                                       const struct query *query, size_t most);
void calltree_deinit(struct calltree *view);
