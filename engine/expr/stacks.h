// Decides a test of the call stack once for each stack id. Private to expr/.
#pragma once

#include "expr/graph.h"

enum {
    STACK_RUN_LIMIT = 64 // places in an ordered test: the bits of a mark
};

// Each id of the token's table has a mark, whose bits are the members or places that it fills.
enum stack_test {
    STACK_HAS_EVERY,   // each of the `places` bits is marked somewhere in the stack
    STACK_HAS_ONLY,    // every frame is marked
    STACK_HAS_RUN,     // the places are filled in order by neighbouring frames, caller first
    STACK_LIES_IN_RUN, // the whole stack fills neighbouring places in order
};

// Clears the truth of each stack that fails. Returns whether any truth is left.
bool stacks_narrow(const struct catalog *catalog, const struct token *token, enum stack_test test,
                   const uint64_t *marks, size_t places, uint8_t *truths);
