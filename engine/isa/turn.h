// One turn of the loop round a memory instruction: the operations that lead from just after it back
// to it, cut down to those that addresses and the loop's bounds depend on.
#pragma once

#include "isa/function.h"

enum {
    TURN_ACCESSES = ISA_NEIGHBOURS,
    TURN_TESTS = 8
};

// A COPY to SLOT_ADDRESS whose `constant` is N makes access number N - 1, and an EQUAL whose
// `constant` is N is the comparison behind branch number N - 1.
struct turn {
    ARRAY(struct op) ops;
    uint16_t sizes[TURN_ACCESSES];
    unsigned access_count, test_count; // the last access is the instruction's own
    int32_t lowest, highest;           // offsets of its code in the function
    bool recurs;                       // it goes round by a call of the function itself
};

// Takes the shortest way round. With a `detour` of N, that which leaves the shortest at its Nth
// branch. False when there is none. `turn` must be zeroed.
bool turn_find(struct function *function, uint32_t accessor, unsigned detour, struct turn *turn);
void turn_deinit(struct turn *turn);
