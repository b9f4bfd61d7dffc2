// Walks from a sampled state out through its callers, by call frame information where a module has
// it and by frame pointers elsewhere.
#pragma once

#include "program/process/space.h"
#include "program/stack/machine_state.h"

struct unwound {
    uint64_t addresses[STACK_DEPTH_LIMIT]; // innermost first; a caller's lies inside its call
    uint64_t told[STACK_DEPTH_LIMIT];      // ids in TABLE_INSTRUCTIONS from `name_frame`, or 0
    size_t told_count;                     // how many of those are set
    size_t count;
    uint64_t tops[STACK_DEPTH_LIMIT]; // the stack pointer of each frame that was unwound
    bool is_complete;                 // the last is the thread's first frame
    uint64_t stack_top;               // the highest stack pointer that was reached
};

void unwind(struct space *space, const struct machine_state *sampled, bool starts_at_return,
            struct unwound *result);
// One step, from the frame that runs the code at `address`. False when there is no caller to be
// had.
bool unwind_to_caller(struct space *space, uint64_t address, struct machine_state *state);
