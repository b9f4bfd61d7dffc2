// Tells how much of a thread's stack can be read. Its bounds do not say: a program may put a guard
// page in the middle, as above a fiber's stack that it carves from its own.
#include "agent/agent.h"

// The kernel reads the set before it looks at the operation, and so answers without doing anything.
bool is_readable(uintptr_t address) {
    const int no_operation = -1;
    uintptr_t word = address & -sizeof(uint64_t);
    return word && KERNEL(rt_sigprocmask, no_operation, word, NULL, sizeof(uint64_t)) == -EINVAL;
}

uintptr_t stack_end_above(uintptr_t stack_pointer) {
    if (stack_pointer >= this_thread.stack_low && stack_pointer < this_thread.stack_high)
        return this_thread.stack_high;
    // A coroutine's stack, or a signal stack.
    return (stack_pointer + SMALLEST_PAGE - 1) & -(uintptr_t)SMALLEST_PAGE;
}

size_t readable_stack_bytes(uintptr_t stack_pointer, size_t most) {
    size_t size = stack_end_above(stack_pointer) - stack_pointer;
    size = size < most ? size : most;
    size_t readable = SMALLEST_PAGE - stack_pointer % SMALLEST_PAGE;
    while (readable < size && is_readable(stack_pointer + readable))
        readable += SMALLEST_PAGE;
    return readable < size ? readable : size;
}
