// Whether a loop does nothing but poll, told by running a few turns of it on made-up numbers.
#pragma once

#include "isa/way_round.h"

struct idle_loop {
    struct way way;
    // Bits by index on the way: the branches that test nothing but what was polled, and the loads
    // that they test.
    uint32_t tests, polls;
    uint8_t times_stayed[WAY_LENGTH]; // of each test, lately: see polling.c
};

// The idle loop that a place lies on, or NULL. The function keeps it.
struct idle_loop *idle_loop_at(struct function *function, uint32_t place);
