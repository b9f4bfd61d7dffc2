// The wrappers of syscall and prctl, by which a program changes what the agent relies on without
// the function that libc has for it. All other calls pass by a jump, and leave no frame.
#include "agent/agent.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>

// Both are variadic in libc. Integers travel in the same places either way, but clang makes no
// jump of a variadic call.
EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e,
                         long f) __asm__("syscall");
EXPORT int wrap_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

static void before_seccomp(bool is_strict, long filter) {
    if (agent_features() && (is_strict || filter_hinders_agent(filter)) && is_own_process())
        withdraw();
}

static void before_prctl(int option, long a, long b) {
    if (option == PR_SET_SECCOMP)
        before_seccomp(a == SECCOMP_MODE_STRICT, b);
    if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV) // libc's clock reads the cycle counter
        agent.asks_kernel_for_time = true;
}

int wrap_prctl(int option, long a, long b, long c, long d) {
    agent_features();
    before_prctl(option, a, b);
    return next.prctl(option, a, b, c, d);
}

static __attribute__((noinline)) long watch_call(long number, long a, long b, long c, long d) {
    if (number == SYS_rt_sigaction)
        return change_signal_action((int)a, (const void *)b, (void *)c, d);
    if (number == SYS_sigaltstack)
        return change_signal_stack((const stack_t *)a, (stack_t *)b);
    if (number == SYS_mlockall)
        return lock_all_memory((int)a);
    return after_setting_limit(kernel_call(number, a, b, c, d, 0, 0),
                               (int)(number == SYS_setrlimit ? a : b));
}

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    agent_features();
    if (number == SYS_rt_sigaction || number == SYS_sigaltstack || number == SYS_mlockall ||
        number == SYS_setrlimit || number == SYS_prlimit64)
        return as_libc_result(watch_call(number, a, b, c, d));
    if (number == SYS_prctl)
        before_prctl((int)a, b, c);
    if (number == SYS_seccomp && (unsigned)a == SECCOMP_SET_MODE_FILTER)
        before_seccomp(false, c);
    if (number == SYS_seccomp && (unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b)
        before_seccomp(true, 0);
    return ((__typeof__(wrap_syscall) *)(void *)next.syscall)(number, a, b, c, d, e, f);
}
