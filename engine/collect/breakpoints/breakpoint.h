// An execution breakpoint in one thread, which records the registers a set number of times and
// then turns itself off. It fires before the instruction runs.
#pragma once

#include "isa/isa.h"

#define BREAKPOINT_MAX_HITS 48

struct breakpoint {
    int descriptor;
    void *ring; // NULL when it is not set
    uint64_t register_mask;
    size_t data_size, position;
};

// Fails when the thread is gone, has no free debug register, or may not be watched.
bool breakpoint_set(struct breakpoint *breakpoint, const struct isa *isa, uint32_t tid, uint64_t pc,
                    unsigned hits);
// Takes the next hit, if there has been one.
bool breakpoint_next_hit(struct breakpoint *breakpoint, uint64_t registers[ISA_REGISTERS]);
void breakpoint_clear(struct breakpoint *breakpoint); // accepts one that is not set
