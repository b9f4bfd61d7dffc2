// One turn of the loop round a memory instruction: the operations that lead from just after it back
// to it, cut down to those that addresses and the loop's bounds depend on.
#pragma once

#include "isa/function.h"

enum {
    TURN_ACCESSES = ISA_NEIGHBOURS,
    TURN_TESTS = 8
};

// Operations that compute are marked by their `constant`, N. A COPY to SLOT_ADDRESS makes access
// number N - 1, a COPY to SLOT_TAKEN decides branch N - 1, and an EQUAL is the comparison behind
// it.
struct turn {
    ARRAY(struct op) ops;
    uint16_t sizes[TURN_ACCESSES];
    unsigned access_count, test_count; // the last access is the instruction's own
    int32_t lowest, highest;           // offsets of its code in the function
    uint8_t jumps;                     // a bit for each branch that jumps on this way
    bool is_only_way; // after a detour failed: no other way round exists, however long
    bool recurs;      // it goes round by a call of the function itself
};

// Takes the shortest way round. With a `detour` of N, that which leaves the shortest at its Nth
// branch. False when there is none. `turn` must be zeroed.
bool turn_find(struct function *function, uint32_t accessor, unsigned detour, struct turn *turn);
// The shortest way from the function's entry instead, of which only the first turn means anything.
bool turn_from_entry(struct function *function, uint32_t accessor, struct turn *turn);
void turn_deinit(struct turn *turn);
