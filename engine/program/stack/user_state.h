// What a source copies from a thread, for its stack to be unwound.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    STACK_COPY_BYTES = 32768, // how much of the stack a source should copy with a sample
    STACK_DEPTH_LIMIT = 512,  // frames kept, from the leaf
};

// A thread's user-mode state at one moment. All of it is borrowed for one call.
struct user_state {
    const uint64_t *registers; // indexed by perf's register number (PERF_REG_X86_*, _ARM64_*)
    uint64_t known;            // a bit for each register that may be read; 0 when there are none
    const uint8_t *stack;      // a copy that starts at the stack pointer; may be NULL
    size_t stack_size;
};
