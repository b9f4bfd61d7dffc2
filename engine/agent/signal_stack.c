// Gives each sampled thread a stack for the timer's signal, whose frame alone takes some KiB that a
// coroutine or a nearly full stack may not have.
//
// A thread has one alternate stack. The program's is used where it has room for a sample on top of
// a handler of its own. Otherwise the agent's stands in, and sigaltstack answers as if it did not.
#include "agent/agent.h"

enum {
    ROOMY_BYTES = 1 << 20, // the program's SA_ONSTACK handlers run here too
    SMALLEST_BYTES = 16 << 10,
};

static struct signal_stack *_Atomic stacks; // never unmapped, but used again
static _Atomic long free_count;
static _Atomic size_t mapped_bytes;

struct signal_stack *first_signal_stack(void) {
    return stacks;
}

struct range signal_stack_after(uintptr_t address) {
    struct range first = NO_RANGE;
    for (const struct signal_stack *stack = stacks; stack; stack = stack->next)
        if (stack->mapped.end > address && stack->mapped.start < first.start)
            first = stack->mapped;
    return first;
}

static struct signal_stack *map_stack(void) {
    bool is_limited = address_allowance() != UINT64_MAX || soft_limit(RLIMIT_DATA) != RLIM_INFINITY;
    size_t usable = is_limited ? 4 * SMALLEST_BYTES : ROOMY_BYTES;
    size_t guard = agent.page_size, size = guard + ((usable + guard - 1) & -guard);
    if (mapped_bytes + size > address_allowance())
        return NULL;
    long start = KERNEL(mmap, NULL, size, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (start < 0)
        return NULL;
    KERNEL(munlock, start, size); // for a program that locks all that is mapped from now on
    if (KERNEL(mprotect, start + guard, size - guard, PROT_READ | PROT_WRITE)) {
        KERNEL(munmap, start, size);
        return NULL;
    }
    mapped_bytes += size;
    struct signal_stack *stack = (struct signal_stack *)(start + size) - 1;
    stack->mapped = (struct range){start, start + size};
    stack->taken = true;
    stack->next = stacks;
    while (!atomic_compare_exchange_weak(&stacks, &stack->next, stack))
        continue;
    return stack;
}

static struct signal_stack *take_stack(void) {
    for (struct signal_stack *stack = stacks; stack && free_count > 0; stack = stack->next) {
        if (!stack->taken && !atomic_exchange(&stack->taken, true)) {
            free_count--;
            return stack;
        }
    }
    return map_stack();
}

static bool is_too_small(const stack_t *stack) {
    return stack->ss_flags & SS_DISABLE || stack->ss_size < SMALLEST_BYTES;
}

static char *bottom_of(const struct signal_stack *stack) {
    return (char *)stack->mapped.start + agent.page_size;
}

// Puts the agent's stack in place of the thread's present one, if that is too small.
static bool stand_in(void) {
    struct signal_stack *own = this_thread.signal_stack;
    stack_t present = {0};
    if (KERNEL(sigaltstack, NULL, &present))
        return false;
    if (!is_too_small(&present))
        return true;
    stack_t stack = {.ss_sp = bottom_of(own), .ss_size = (char *)own - bottom_of(own)};
    own->replaced = present;
    return KERNEL(sigaltstack, &stack, NULL) == 0;
}

bool signal_stack_begin(void) {
    if (!this_thread.signal_stack) // a child of fork has its parent's
        this_thread.signal_stack = take_stack();
    return this_thread.signal_stack && stand_in();
}

void signal_stack_end(void) {
    struct signal_stack *own = this_thread.signal_stack;
    stack_t present = {0};
    if (!own || KERNEL(sigaltstack, NULL, &present) ||
        (present.ss_sp == bottom_of(own) && KERNEL(sigaltstack, &own->replaced, NULL)))
        return;
    this_thread.signal_stack = NULL;
    own->taken = false;
    free_count++;
}

long change_signal_stack(const stack_t *wanted, stack_t *before) {
    struct signal_stack *own = this_thread.signal_stack;
    if (!own)
        return KERNEL(sigaltstack, wanted, before);
    // No sample may land on the program's stack before the agent's is back.
    bool changes = wanted && agent_features() && is_own_process();
    uint64_t all = UINT64_MAX, mask = 0;
    if (changes)
        KERNEL(rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);
    long result = KERNEL(sigaltstack, wanted, before);
    if (result == 0 && before && before->ss_sp == bottom_of(own)) {
        int in_use = own->replaced.ss_flags & SS_DISABLE ? 0 : before->ss_flags & SS_ONSTACK;
        *before = own->replaced;
        before->ss_flags |= in_use;
    }
    if (changes) {
        stand_in();
        KERNEL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    }
    return result;
}

EXPORT int sigaltstack(const stack_t *ss, stack_t *oss) {
    agent_features();
    return this_thread.signal_stack ? (int)as_libc_result(change_signal_stack(ss, oss))
                                    : next.sigaltstack(ss, oss);
}
