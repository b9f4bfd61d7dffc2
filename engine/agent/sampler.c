// The signal source: a timer on each thread's own CPU clock.
//
// The timers raise signal 33, which glibc keeps for carrying setuid to all threads, and musl for
// cancellation. Through libc a program can neither block, catch, ignore nor wait for it, so every
// thread is sampled whatever its mask, and none of libc's signal functions needs a wrapper.
#include "agent/agent.h"

// The calling thread's user and system time, which the kernel advances by a whole tick whenever a
// tick finds the thread running. Timers are looked at only then, so on this clock each sample
// stands for the same time. On the exact one, a short thread's would weigh more the later it came.
#define TICKED_THREAD_CLOCK (-4)

enum {
    STEPS_OF_CHANCE = 2, // by which a thread's samples may stray from its CPU time
    STEPS_OWED_LIMIT = 8,
};

typedef void signal_handler(int signal, siginfo_t *info, void *context);

struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action displaced; // libc's or the program's
static bool has_signal;
static int64_t step; // the CPU time between two samples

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
    size_t size = 0, below = 0;
    if (is_readable(pointer)) {
        size = readable_stack_bytes(pointer, SAMPLE_STACK_BYTES);
        size_t in_page = pointer % SMALLEST_PAGE;
        below = in_page + 1 > RED_ZONE || is_readable(pointer - RED_ZONE) ? RED_ZONE : in_page;
    }
    message.state.red_zone = below;
    if (!send_message(&message, (void *)(pointer - below), below + size))
        agent.channel->lost_samples++;
    if (!agent.sampled_since_maps)
        agent.sampled_since_maps = true;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

// A thread that wakes in step with the tick is found running too often or too seldom. What exceeds
// chance is evened out over its next samples. Time that is long past stays missed, rather than be
// charged to other code.
static uint64_t weigh(int64_t ticked) {
    int64_t used = (int64_t)time_from_kernel(CLOCK_THREAD_CPUTIME_ID);
    int64_t owed = clamp(used - this_thread.weighed - ticked, INT64_MIN, STEPS_OWED_LIMIT * step);
    int64_t excess = owed - clamp(owed, -STEPS_OF_CHANCE * step, STEPS_OF_CHANCE * step);
    int64_t correction = clamp(excess / 4, -ticked + ticked / 16 + 1, ticked);
    this_thread.weighed = used - owed + correction;
    return ticked + correction;
}

static void pass_on(int signal, siginfo_t *info, void *context) {
    signal_handler *handler = displaced.handler;
    if ((uintptr_t)handler == (uintptr_t)SIG_DFL) {
        KERNEL(rt_sigaction, signal, &displaced, NULL, sizeof displaced.mask);
        long tid = KERNEL(gettid);
        KERNEL(tkill, tid, signal);
    } else if ((uintptr_t)handler != (uintptr_t)SIG_IGN) {
        handler(signal, info, context);
    }
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    if (info->si_code != SI_TIMER) {
        pass_on(signal, info, context);
        return;
    }
    if (agent.has_withdrawn)
        return;
    KEEP_ERRNO;
    uint64_t period =
        weigh((int64_t)agent.channel->sample_period * (1 + (int64_t)info->si_overrun));
    if (agent_is_closed())
        stop_timer(this_thread.signal_stack);
    else if (agent.channel->paused)
        agent.channel->paused_time += period;
    else
        send_sample(context, period);
}

// glibc installs its handler with the first thread, so this is called again after each.
void sampler_claim_signal(void) {
    struct kernel_action action = {0};
    if (KERNEL(rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof action.mask) ||
        action.handler == on_signal)
        return;
    displaced = action;
    // With all signals masked, nothing can jump out of the handler while it holds a lane.
    action = (struct kernel_action){.handler = on_signal,
                                    .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                    .mask = UINT64_MAX,
                                    RESTORER};
    has_signal = KERNEL(rt_sigaction, SAMPLE_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}

// For a first thread that libc starts by itself, as for SIGEV_THREAD. No wrapper sees that, but
// libc calls calloc for the thread just after it has taken the signal.
void sampler_notice_first_thread(void) {
    static _Atomic bool noticed;
    if (is_known_to_have_one_thread() || noticed)
        return;
    noticed = true;
    sampler_claim_signal();
}

// musl installs its handler here.
EXPORT int pthread_cancel(pthread_t th) {
    bool samples = agent_features() & FEATURE_SAMPLES;
    if (!samples || next.is_glibc)
        return next.pthread_cancel(th);
    int result = next.pthread_cancel(th);
    sampler_claim_signal();
    return result;
}

// The default action would have the next sample kill the program. So the program's is only kept.
long change_signal_action(int signal, const void *wanted, void *before, size_t mask_size) {
    if (signal != SAMPLE_SIGNAL || !has_signal || mask_size != sizeof displaced.mask ||
        (wanted && !is_readable((uintptr_t)wanted)) || !is_own_process())
        return KERNEL(rt_sigaction, signal, wanted, before, mask_size);
    sampler_claim_signal();
    struct kernel_action old = displaced;
    if (wanted)
        copy_bytes(&displaced, wanted, sizeof displaced);
    long result = KERNEL(rt_sigaction, signal, NULL, before, mask_size);
    if (before && result == 0)
        copy_bytes(before, &old, sizeof old);
    return result;
}

static struct timespec timespec_of(uint64_t time) {
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

void sampler_init(void) {
    struct timespec resolution = {0};
    KERNEL(clock_getres, CLOCK_MONOTONIC_COARSE, &resolution);
    uint64_t tick = nanoseconds_in(resolution), period = agent.channel->sample_period;
    step = (int64_t)(tick > period ? tick : period);
    sampler_claim_signal();
}

void sampler_start_thread(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = (pid_t)this_thread.tid;
    if (!has_signal || !signal_stack_begin() ||
        KERNEL(timer_create, TICKED_THREAD_CLOCK, &event, &this_thread.signal_stack->timer)) {
        agent.channel->threads_without_timer++;
        return;
    }
    this_thread.signal_stack->timer_owner = agent.pid;
    this_thread.weighed = (int64_t)time_from_kernel(CLOCK_THREAD_CPUTIME_ID);
    // A random phase gives threads shorter than a period their fair chance.
    uint64_t period = agent.channel->sample_period;
    struct itimerspec times = {timespec_of(period),
                               timespec_of(1 + (next_random() >> 16) % (period | 1))};
    KERNEL(timer_settime, this_thread.signal_stack->timer, 0, &times, NULL);
}

// A timer does not pass to a child, where its id may be one of the program's.
void stop_timer(struct signal_stack *stack) {
    if (stack && atomic_exchange(&stack->timer_owner, 0) == agent.pid)
        KERNEL(timer_delete, stack->timer);
}
