// The signal source: a timer on each thread's own CPU clock.
//
// The timers raise signal 33, which glibc keeps for carrying setuid to all threads. Through libc a
// program can neither block, catch, ignore nor wait for it, so every thread is sampled whatever its
// mask, and none of the program's signal calls needs a wrapper. libc refuses the agent too, hence
// the raw system calls.
#include "agent/agent.h"

#include <signal.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

enum {
    SAMPLE_SIGNAL = 33
};

typedef void signal_handler(int signal, siginfo_t *info, void *context);

struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static signal_handler *_Atomic libc_handler;

#ifdef __x86_64__
// Unwinders know a signal frame by exactly these bytes, after one that has no unwind entry.
__asm__(".pushsection .text\n nop\n"
        "return_from_signal: movq $15, %rax\n syscall\n .popsection");
__attribute__((visibility("hidden"))) void return_from_signal(void);
#define RESTORER .restorer = return_from_signal
#define RESTORER_FLAG 0x04000000
#else
#define RESTORER .restorer = NULL
#define RESTORER_FLAG 0
#endif

static void send_sample(const ucontext_t *context, uint64_t period) {
    struct agent_message message;
    begin_message(&message, AGENT_SAMPLE);
    message.sample.period = period;
    read_thread_name(message.sample.name);
    message.state.known = context_registers(context, message.state.registers);

    uintptr_t pointer = message.state.registers[REGISTER_SP];
    size_t size = readable_stack_end(pointer) - pointer;
    size = size < SAMPLE_STACK_BYTES ? size : SAMPLE_STACK_BYTES;
    bool on_own_stack =
        pointer - RED_ZONE >= this_thread.stack_low && pointer < this_thread.stack_high;
    size_t in_page = pointer % SMALLEST_PAGE;
    size_t below = on_own_stack || in_page > RED_ZONE ? RED_ZONE : in_page;
    message.state.red_zone = below;
    if (!send_message(&message, (void *)(pointer - below), below + size))
        agent.channel->lost_samples++;
    if (!agent.sampled_since_maps)
        agent.sampled_since_maps = true;
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    if (info->si_code != SI_TIMER) {
        signal_handler *handler = libc_handler;
        if (handler)
            handler(signal, info, context);
        return;
    }
    KEEP_ERRNO;
    // The kernel looks at CPU timers once a tick, so one signal may stand for several periods.
    uint64_t period = agent.channel->sample_period * (1 + (uint64_t)info->si_overrun);
    if (agent_is_closed())
        sampler_stop_thread();
    else if (agent.channel->paused)
        agent.channel->paused_time += period;
    else
        send_sample(context, period);
}

// libc installs its handler with the first thread, so this is called again after each.
void sampler_claim_signal(void) {
    struct kernel_action action;
    if (syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof action.mask) ||
        action.handler == on_signal)
        return;
    if (action.flags & SA_SIGINFO && (uintptr_t)action.handler > (uintptr_t)SIG_IGN)
        libc_handler = action.handler;
    // With all signals masked, nothing can jump out of the handler while it holds a lane.
    action = (struct kernel_action){.handler = on_signal,
                                    .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                    .mask = UINT64_MAX,
                                    RESTORER};
    syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &action, NULL, sizeof action.mask);
}

// For a first thread that libc starts by itself, as for SIGEV_THREAD. No wrapper sees that, but
// libc calls calloc for the thread just after it has taken the signal.
void sampler_notice_first_thread(void) {
    static _Atomic bool noticed;
    if (__libc_single_threaded || noticed)
        return;
    KEEP_ERRNO;
    noticed = true;
    sampler_claim_signal();
}

static struct timespec timespec_of(uint64_t time) {
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

void sampler_start_thread(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = (pid_t)this_thread.tid;
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &this_thread.timer)) {
        agent.channel->threads_without_timer++;
        return;
    }
    this_thread.has_timer = true;
    // A random phase gives threads shorter than a period their fair chance.
    uint64_t period = agent.channel->sample_period;
    struct itimerspec times = {timespec_of(period),
                               timespec_of(1 + (this_thread.random >> 8) % (period | 1))};
    syscall(SYS_timer_settime, this_thread.timer, 0, &times, NULL);
}

void sampler_stop_thread(void) {
    if (!this_thread.has_timer)
        return;
    this_thread.has_timer = false;
    syscall(SYS_timer_delete, this_thread.timer);
}
