// Programs that live where a preloaded library or a timer's signal could harm them. Each mode
// prints what it sees, spends time in `work`, and ends with "ok". It builds on musl too.
#include "sample.h"

#include <errno.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

static size_t page;
static sem_t never;

static NOT_INLINED void work(void) {
    long *volatile block = malloc(64);
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 0.04;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (long *counter = block, i = 0; i < 50000; i++)
            __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
    free(block);
}

static void wait_a_little(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += until.tv_nsec < 990000000 ? 5000000 : 0;
    sem_timedwait(&never, &until);
}

static void *work_and_wait(void *unused) {
    work();
    wait_a_little();
    return unused;
}

static void in_thread(void *(*body)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

static void switch_stack_and_call(void (*function)(void), char *top) {
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %%rbx\n mov %1, %%rsp\n call *%0\n mov %%rbx, %%rsp"
                     : "+D"(function), "+S"(top)
                     :
                     : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory");
#else
    __asm__ volatile("mov x19, sp\n mov sp, %1\n blr %0\n mov sp, x19"
                     :
                     : "r"(function), "r"(top)
                     : "x19", "x30", "memory");
#endif
}

// Through a pointer, so that callers take it to use every register that a call may.
static void (*volatile call_on_stack)(void (*)(void), char *) = switch_stack_and_call;

static void run_fiber(void) {
    work_and_wait(NULL);
}

// The fiber's stack is part of the thread's own, with a guard page right above it.
static void *fiber_under_a_guard(void *unused) {
    char area[16384 + 2 * page];
    char *guard = (char *)((uintptr_t)(area + 16384 + page) & -page);
    mprotect(guard, page, PROT_NONE);
    call_on_stack(run_fiber, guard);
    mprotect(guard, page, PROT_READ | PROT_WRITE);
    return unused;
}

static void guard(void) {
    fiber_under_a_guard(NULL);
    in_thread(fiber_under_a_guard);
}

static char *above_a_guard(void) {
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    mprotect(memory, page, PROT_NONE);
    return memory + page;
}

static void *small_fiber(void *unused) {
    call_on_stack(run_fiber, above_a_guard() + 2048);
    return unused;
}

static void small_stack(void) {
    small_fiber(NULL);
    in_thread(small_fiber);
}

static void show_signal_stack(const char *expected) {
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("own %d, size %zu, flags %d\n", stack.ss_sp == expected, stack.ss_size, stack.ss_flags);
}

static void work_in_handler(int signal) {
    volatile char used[2048];
    used[0] = (char)signal;
    work();
    used[1] = used[0];
}

static void use_much_stack(int signal) {
    volatile char used[512 << 10];
    for (size_t at = sizeof used; at; at -= 1024)
        used[at - 1] = (char)signal;
}

static void signal_stacks(void) {
    static char classic[16384], roomy[1 << 16];
    show_signal_stack(NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR2);
    stack_t tiny = {.ss_sp = above_a_guard(), .ss_size = 2048};
    printf("tiny: %ld\n", syscall(SYS_sigaltstack, &tiny, NULL));
    work();
    show_signal_stack(tiny.ss_sp);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    stack_t stacks[] = {{.ss_sp = classic, .ss_size = sizeof classic - 16},
                        {.ss_sp = roomy, .ss_size = sizeof roomy},
                        {.ss_flags = SS_DISABLE}};
    for (size_t i = 0; i < 3; i++) {
        sigaltstack(&stacks[i], NULL);
        raise(SIGUSR1);
        show_signal_stack(stacks[i].ss_sp);
    }
    small_fiber(NULL);
}

static long locked_kib(void) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, "VmLck:", 6) != 0)
        continue;
    fclose(status);
    return strtol(line + 6, NULL, 10);
}

static void locked(void) {
    int result = mlockall(MCL_CURRENT | MCL_FUTURE);
    long before = locked_kib();
    printf("mlockall %d, some %d, few %d\n", result, before > 100, before < 6000);
    bool mapped = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED;
    printf("mapped %d, locked %ld\n", mapped, locked_kib() - before);
    work_and_wait(NULL);
    printf("munlockall %d\n", munlockall());
    printf("raw %ld, ", syscall(SYS_mlockall, MCL_CURRENT));
    printf("few %d\n", locked_kib() < 7000);
    munlockall();
    printf("%d\n", mmap(NULL, 32 << 20, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED);
    printf("past the limit %d\n", mlockall(MCL_CURRENT | MCL_ONFAULT));
}

static void big_block(void) {
    void *volatile block = malloc(260 << 20);
    printf("got it: %d\n", block != NULL);
    for (long i = 0; i < 300000; i++) { // more than a small share of the log holds
        void *volatile small = malloc(16);
        free(small);
    }
    in_thread(work_and_wait);
}

static void own_limit(void) {
    wait_a_little();
    setrlimit(RLIMIT_AS, &(struct rlimit){300000 << 10, 300000 << 10});
    big_block();
}

static void reset_handlers(void) {
    uint64_t standard[4] = {0}, before[4];
    for (int signal = 1; signal <= 64; signal++)
        if (syscall(SYS_rt_sigaction, signal, standard, before, 8) == 0 && before[0] > 1)
            printf("%d had a handler\n", signal);
    work();
    fflush(stdout);
    if (fork() == 0) {
        syscall(SYS_rt_sigaction, 33, standard, NULL, 8);
        work();
        syscall(SYS_tkill, getpid(), 33);
        _exit(0);
    }
    int status;
    wait(&status);
    printf("the child ended with %d\n", status);
}

// Kills the process at one system call, by the instructions of classic BPF.
static int forbid(unsigned call) {
    struct {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t value;
    } steps[] = {{0x20, 0, 0, 0}, {0x15, 0, 1, call}, {6, 0, 0, 1U << 31}, {6, 0, 0, 0x7fff0000}};
    struct {
        unsigned short length;
        void *steps;
    } filter = {4, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_seccomp, 1, 1, &filter);
}

static void mild_filter(void) {
    printf("filter %d\n", forbid(SYS_socket));
    work_and_wait(NULL);
}

static void harsh_filter(void) {
    printf("filter %d\n", forbid(SYS_shmctl) || forbid(SYS_prctl));
    work_and_wait(NULL);
    fflush(stdout);
    execl("/bin/echo", "echo", "ok", NULL);
}

static void strict_filter(void) {
    if (prctl(PR_SET_SECCOMP, 1, 0, 0, 0))
        return;
    compute(1, 40000000);
    syscall(SYS_exit, write(STDOUT_FILENO, "ok\n", 3) != 3);
}

static void no_cycle_counter(void) {
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0);
    work();
    if (fork() == 0)
        _exit(malloc(1) == NULL);
    int status;
    wait(&status);
    printf("the child ended with %d\n", status);
}

static sigjmp_buf escape;

static void jump_out(int signal) {
    siglongjmp(escape, signal);
}

static void *wait_for_ever(void *unused) {
    sem_wait(&never);
    return unused;
}

static void *leave_a_wait(void *unused) {
    signal(SIGALRM, jump_out);
    if (!sigsetjmp(escape, 1)) {
        ualarm(5000, 0);
        sem_wait(&never);
    }
    return work_and_wait(unused);
}

static void cancellation(void) {
    leave_a_wait(NULL);
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    sleep_for(0.01);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("cancelled %d, setuid %d\n", result == PTHREAD_CANCELED, setuid(getuid()));
    in_thread(work_and_wait);
}

static inline __attribute__((always_inline)) void spin(double length) {
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + length;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        compute(1, 10000);
}

static NOT_INLINED void early(void) {
    spin(0.00040);
}

static NOT_INLINED void late(void) {
    spin(0.00041);
}

static void *serve(void *unused) {
    early();
    late();
    return unused;
}

static void short_threads(void) {
    for (int i = 0; i < 1200; i++)
        in_thread(serve);
}

static pthread_mutex_t guard_of_end = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t end_came = PTHREAD_COND_INITIALIZER;
static bool has_ended;

static NOT_INLINED void wait_deep(int depth) {
    volatile char frame[512];
    frame[0] = 0;
    if (depth)
        wait_deep(depth - 1);
    pthread_mutex_lock(&guard_of_end);
    while (!has_ended)
        pthread_cond_wait(&end_came, &guard_of_end);
    pthread_mutex_unlock(&guard_of_end);
    frame[1] = frame[0];
}

static void *wait_for_the_end(void *unused) {
    wait_deep(24);
    return unused;
}

static void crowd(void) {
    static pthread_t threads[2000];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    size_t count = 0;
    while (count < 2000 && pthread_create(&threads[count], &small, wait_for_the_end, NULL) == 0)
        count++;
    for (int i = 0; i < 15; i++)
        work();
    pthread_mutex_lock(&guard_of_end);
    has_ended = true;
    pthread_cond_broadcast(&end_came);
    pthread_mutex_unlock(&guard_of_end);
    while (count)
        pthread_join(threads[--count], NULL);
}

int main(int argc, char **argv) {
#define MODE(name)                                                                                 \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        MODE(guard),         MODE(small_stack),   MODE(signal_stacks),    MODE(locked),
        MODE(big_block),     MODE(own_limit),     MODE(reset_handlers),   MODE(mild_filter),
        MODE(harsh_filter),  MODE(strict_filter), MODE(no_cycle_counter), MODE(cancellation),
        MODE(short_threads), MODE(crowd)};
    page = getpagesize();
    sem_init(&never, 0, 0);
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return puts("ok") < 0;
        }
    }
    return 2;
}
