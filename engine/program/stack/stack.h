// Call stacks: unwinds a sample, names its frames and stores each stack once.
#pragma once

#include "program/program.h"
#include "program/stack/user_state.h"

// The outermost function of a stack whose unwinding stopped before the thread's first frame.
#define CUT_OFF_FUNCTION "<Truncated-stack>"

struct stack_sample {
    // The leaf: the event's PC, which may be the instruction before the one in `user`. In a
    // kernel-mode sample, the kernel's. With 0, the innermost frame that was found is the leaf.
    uint64_t pc;
    struct user_state user;
    // Ready-made frames, innermost first: perf's call chain, PERF_CONTEXT markers and all, or plain
    // addresses. Its user frames are used only when `user` has no stack to unwind.
    const uint64_t *chain;
    size_t chain_length;
    // The first user address, of `chain` or else of `user`, is a return address like the rest, not
    // a sampled instruction. For a wait or an allocation.
    bool starts_at_return;
    bool is_late; // the rest is from an interrupt some time after `pc`, as with PEBS and IBS
};

// Sets STACK, and PC to the address of its leaf. Frames of mobj's agent are left out.
void thread_name_stack(struct thread *thread, const struct stack_sample *sample,
                       struct event *event);
