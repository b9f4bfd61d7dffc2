// Works out whether a seccomp filter that the program is about to install would let the agent's
// system calls pass, by running the filter on each of them.
#include "agent/agent.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#define ACTION_BITS 0xffff0000
#define ACTION_LOG 0x7ffc0000

static const int agents_calls[] = {
    SYS_clock_getres, SYS_clock_gettime, SYS_close,        SYS_getcpu,       SYS_getpid,
    SYS_getppid,      SYS_gettid,        SYS_kill,         SYS_madvise,      SYS_mmap,
    SYS_mprotect,     SYS_munlock,       SYS_munmap,       SYS_nanosleep,    SYS_openat,
    SYS_prctl,        SYS_prlimit64,     SYS_read,         SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_shmat,         SYS_shmctl,       SYS_shmdt,        SYS_sigaltstack,
    SYS_timer_create, SYS_timer_delete,  SYS_timer_settime};

static bool jumps(const struct sock_filter *step, uint32_t value) {
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

// Knows the instructions that filters are made of in practice, and takes any other for a refusal.
static bool lets_pass(const struct sock_fprog *filter, const struct seccomp_data *call) {
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k <= sizeof *call - sizeof value)
            copy_bytes(&value, (const char *)call + step->k, sizeof value);
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            at += jumps(step, value) ? step->jt : step->jf;
        else
            return step->code == (BPF_RET | BPF_K) &&
                   ((step->k & ACTION_BITS) == SECCOMP_RET_ALLOW || step->k == ACTION_LOG);
    }
    return false;
}

bool filter_hinders_agent(uintptr_t address) {
    const struct sock_fprog *filter = (const void *)address;
    // Libraries probe the kernel with calls that must fail.
    if (!is_readable(address) || !filter->len || !is_readable((uintptr_t)filter->filter))
        return false;
    for (size_t i = 0; i < sizeof agents_calls / sizeof *agents_calls; i++) {
        struct seccomp_data call = {.nr = agents_calls[i], .arch = SECCOMP_ARCHITECTURE};
        call.args[0] = call.nr == SYS_prctl ? PR_GET_NAME : 0;
        if (!lets_pass(filter, &call))
            return true;
    }
    return false;
}
