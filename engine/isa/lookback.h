// Searches the paths that can have led to a sample. An answer holds on every path that the
// registers do not rule out.
#pragma once

#include "isa/function.h"
#include "isa/trail.h"

// A sample in its function.
struct scene {
    struct function *function;
    uint64_t start; // where the function is loaded
    uint32_t place; // at the IP
    const struct state *state;
    struct trail *trail; // scratch
};

// An address and the base register that it was formed from.
struct found_address {
    struct bits address, base;
};

// Whether an indirect jump of this function can have led to a place, since when no register has
// changed.
bool lookback_may_have_switched(const struct scene *scene, uint32_t place);
bool lookback_may_have_come(const struct scene *scene, struct edge edge);

enum lookback {
    LOOKBACK_IMPOSSIBLE, // the thread did not come by that edge
    LOOKBACK_LOST,
    LOOKBACK_EXACT,
    LOOKBACK_RECOMPUTED,
};

// Finds the address that `accessor` used: the edge's instruction, or the one fused before it.
enum lookback lookback_address(const struct scene *scene, struct edge edge, uint32_t accessor,
                               struct found_address *located);
