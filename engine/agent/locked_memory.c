// Makes mlockall lock the program's memory and not the agent's. The kernel would count the channel
// against `ulimit -l`, and for root would fill all of it.
#include "agent/agent.h"

#include <fcntl.h>

// Returns the bytes of the range that are not the agent's. `lock_flags` is -1 to lock nothing.
static size_t lock_range(struct range range, int lock_flags) {
    size_t total = 0;
    while (range.start < range.end) {
        struct range own = channel_range_after(range.start);
        struct range stack = signal_stack_after(range.start);
        own = stack.start < own.start ? stack : own;
        uintptr_t end = own.start < range.end ? own.start : range.end;
        if (end > range.start) {
            total += end - range.start;
            if (lock_flags >= 0) // like mlockall, it ignores pages that cannot be filled
                KERNEL(mlock2, range.start, end - range.start, lock_flags);
        }
        range.start = own.end;
    }
    return total;
}

// Does lock_range for each mapping. Gives 0 without /proc.
static size_t lock_mappings(int lock_flags) {
    long file = KERNEL(openat, AT_FDCWD, OWN_MAPS, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    size_t total = 0, field = 0;
    uintptr_t bounds[2] = {0};
    char text[256] = "";
    for (long got; (got = KERNEL(read, file, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + got; at++) {
            if (*at == '\n') {
                if ((intptr_t)bounds[0] > 0) // not [vsyscall]
                    total += lock_range((struct range){bounds[0], bounds[1]}, lock_flags);
                field = bounds[0] = bounds[1] = 0;
            } else if (*at == '-' || *at == ' ') {
                field++;
            } else if (field < 2) {
                bounds[field] = 16 * bounds[field] + (*at <= '9' ? *at - '0' : *at - 'a' + 10);
            }
        }
    }
    KERNEL(close, file);
    return total;
}

long lock_all_memory(int flags) {
    bool is_plain = !agent.channel || agent.has_withdrawn || !(flags & MCL_CURRENT);
    size_t size = is_plain ? 0 : lock_mappings(-1);
    if (!size)
        return KERNEL(mlockall, flags);
    // This fills no page, and shows whether the caller is above the limit.
    long result = KERNEL(mlockall, flags | MCL_ONFAULT);
    if (result && (result != -ENOMEM || size > soft_limit(RLIMIT_MEMLOCK)))
        return result;
    KERNEL(munlockall);
    if (flags & MCL_FUTURE)
        KERNEL(mlockall, flags & ~MCL_CURRENT);
    lock_mappings(flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    return 0;
}

// A sanitizer's mlockall does nothing, for the sake of its shadow memory.
EXPORT int mlockall(int flags) {
    agent_features();
    return is_libcs_own(next.mlockall) ? (int)as_libc_result(lock_all_memory(flags))
                                       : next.mlockall(flags);
}
