// Follows threads from their start to their end, and knows where their stacks lie.
#include "agent/agent.h"

extern void *__libc_stack_end __attribute__((weak)); // not in musl

enum {
    LAUNCH_COUNT = 128,
    LIBC_FRAMES_BYTES = 1024,     // more than libc puts on a stack before a thread's function
    DESCRIPTOR_BYTES = 8192,      // more than lies between pthread_self() and the stack's top
    MAIN_STACK_LIMIT = 120 << 20, // the kernel leaves more room than this below the main stack
};

// Carries a thread's function from its creator to it.
struct launch {
    _Atomic bool taken;
    bool mapped;
    void *function, *argument;
    size_t stack_size;
    uint32_t parent_tid;
};

static struct launch launches[LAUNCH_COUNT];
static pthread_key_t end_key;
static bool has_end_key;

static void end_thread(void *unused) {
    (void)unused;
    KEEP_ERRNO;
    unsigned features = agent_features();
    this_thread.ended = true;
    if (!features)
        return;
    if (features & FEATURE_SAMPLES) {
        stop_timer(this_thread.signal_stack);
        signal_stack_end();
        send_task(AGENT_EXIT, 0, 0);
    }
    release_waiter();
    seal_chunk_of_thread();
}

void threads_init(void) {
    // The value of a later key is kept in memory from malloc, which may be what called the agent.
    has_end_key = pthread_key_create(&end_key, end_thread) == 0 && end_key < 32;
    if (KERNEL(gettid) != KERNEL(getpid))
        return;
    uint64_t limit = soft_limit(RLIMIT_STACK);
    // The kernel puts those random bytes between the first frame and the environment's text.
    this_thread.stack_high = &__libc_stack_end ? (uintptr_t)__libc_stack_end + 2 * sizeof(void *)
                                               : next.getauxval(AT_RANDOM) & -sizeof(void *);
    this_thread.stack_low =
        this_thread.stack_high - (limit < MAIN_STACK_LIMIT ? limit : MAIN_STACK_LIMIT);
}

void adopt_thread(void) {
    if (this_thread.tid)
        return;
    this_thread.tid = KERNEL(gettid);
    this_thread.random = agent_now() * this_thread.tid | 1;
    if (has_end_key)
        pthread_setspecific(end_key, &this_thread);
}

static size_t stack_size_of(const pthread_attr_t *attributes) {
    size_t size = 0;
    pthread_attr_t defaults;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &size);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &size);
        pthread_attr_destroy(&defaults);
    }
    return size;
}

static struct launch *take_launch(void) {
    for (struct launch *launch = launches; launch < launches + LAUNCH_COUNT; launch++)
        if (!atomic_exchange(&launch->taken, true))
            return launch;
    long page = KERNEL(mmap, NULL, sizeof(struct launch), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0)
        return NULL;
    ((struct launch *)page)->mapped = true;
    return (struct launch *)page;
}

static void release_launch(struct launch *launch) {
    if (launch->mapped)
        KERNEL(munmap, launch, sizeof *launch);
    else
        launch->taken = false;
}

// NULL when the thread is to start without the agent.
static struct launch *prepare_launch(void *function, void *argument,
                                     const pthread_attr_t *attributes) {
    KEEP_ERRNO;
    agent.has_started_threads = true;
    struct launch *launch = agent_features() ? take_launch() : NULL;
    if (!launch)
        return NULL;
    adopt_thread();
    launch->function = function;
    launch->argument = argument;
    launch->stack_size = stack_size_of(attributes);
    launch->parent_tid = this_thread.tid;
    return launch;
}

static void finish_launch(struct launch *launch, bool started) {
    KEEP_ERRNO;
    if (!started)
        release_launch(launch);
    if (agent_features() & FEATURE_SAMPLES)
        sampler_claim_signal();
}

static __attribute__((noinline)) void begin_thread(struct launch *launch) {
    KEEP_ERRNO;
    uintptr_t high = (uintptr_t)__builtin_frame_address(0) + LIBC_FRAMES_BYTES;
    uintptr_t descriptor = pthread_self(); // glibc keeps it at the top of the stack, musl may not
    if (descriptor + LIBC_FRAMES_BYTES - high > launch->stack_size)
        descriptor = high;
    this_thread.stack_low = descriptor + DESCRIPTOR_BYTES - launch->stack_size;
    this_thread.stack_high = high < descriptor ? high : descriptor;
    adopt_thread();
    if (agent_features() & FEATURE_SAMPLES) {
        send_task(AGENT_FORK, agent.pid, launch->parent_tid);
        sampler_start_thread();
    }
    release_launch(launch);
}

// Both end in a tail call, so that the program's own backtraces look as they did.

static void *run_posix_thread(void *context) {
    struct launch *launch = context;
    void *(*function)(void *) = launch->function;
    void *argument = launch->argument;
    begin_thread(launch);
    return function(argument);
}

static int run_c11_thread(void *context) {
    struct launch *launch = context;
    thrd_start_t function = launch->function;
    void *argument = launch->argument;
    begin_thread(launch);
    return function(argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
                          void *(*start_routine)(void *), void *arg) {
    struct launch *launch = prepare_launch(start_routine, arg, attr);
    if (!launch)
        return next.pthread_create(thread, attr, start_routine, arg);
    int result = next.pthread_create(thread, attr, run_posix_thread, launch);
    finish_launch(launch, result == 0);
    return result;
}

EXPORT int thrd_create(thrd_t *thr, thrd_start_t func, void *arg) {
    struct launch *launch = prepare_launch(func, arg, NULL);
    if (!launch)
        return next.thrd_create(thr, func, arg);
    int result = next.thrd_create(thr, run_c11_thread, launch);
    finish_launch(launch, result == thrd_success);
    return result;
}
