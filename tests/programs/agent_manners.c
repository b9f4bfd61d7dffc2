// Prints what libc does in the corners that a preloaded library could disturb. Under the agent the
// output must be the same, byte for byte.
#include "sample.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#define SHOW(call)                                                                                 \
    do {                                                                                           \
        errno = EXDEV;                                                                             \
        long result = (long)(call);                                                                \
        printf("%s = %ld, errno %d\n", #call, result, errno);                                      \
    } while (0)

static const struct timespec past = {1, 0}, bad = {0, -1};
static pthread_mutex_t mutex, plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t ready, never;

static void burn(double length) {
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + length;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        compute(1, 20000);
}

static void *in_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, body, argument);
    pthread_join(thread, &result);
    return result;
}

static void make_mutex(int type, int robustness, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    SHOW(pthread_mutex_init(&mutex, &attributes));
}

static void *die_holding(void *unused) {
    SHOW(pthread_mutex_lock(&mutex));
    return unused;
}

static void mutexes(void) {
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++)
        for (int type = PTHREAD_MUTEX_RECURSIVE; type <= PTHREAD_MUTEX_ERRORCHECK; type++) {
            make_mutex(type, PTHREAD_MUTEX_STALLED, protocol);
            SHOW(pthread_mutex_lock(&mutex));
            SHOW(pthread_mutex_lock(&mutex));
            SHOW(pthread_mutex_timedlock(&mutex, &past));
            for (int i = 0; i < 4; i++)
                SHOW(pthread_mutex_unlock(&mutex));
        }
    SHOW(pthread_mutex_clocklock(&plain, CLOCK_PROCESS_CPUTIME_ID, &past));
    SHOW(pthread_mutex_timedlock(&plain, &bad));
    SHOW(pthread_mutex_timedlock(&plain, &bad));
    SHOW(pthread_mutex_clocklock(&plain, CLOCK_MONOTONIC, &past));
    SHOW(pthread_cond_timedwait(&condition, &plain, &past));
    SHOW(pthread_cond_clockwait(&condition, &plain, CLOCK_MONOTONIC, &bad));
    SHOW(pthread_mutex_unlock(&plain));
}

static void robust_mutexes(void) {
    make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    in_thread(die_holding, NULL);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_consistent(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    in_thread(die_holding, NULL);
    SHOW(pthread_mutex_timedlock(&mutex, &past));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
}

static void other_locks(void) {
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    SHOW(pthread_rwlock_timedrdlock(&lock, &bad));
    SHOW(pthread_rwlock_clockwrlock(&lock, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_rdlock(&lock));
    SHOW(pthread_rwlock_unlock(&lock));
    SHOW(pthread_rwlock_rdlock(&lock));
    SHOW(pthread_rwlock_timedwrlock(&lock, &past));
    sem_t one;
    sem_init(&one, 0, 1);
    SHOW(sem_timedwait(&one, &bad));
    SHOW(sem_clockwait(&one, CLOCK_BOOTTIME, &past));
    SHOW(sem_wait(&one));
    SHOW(sem_timedwait(&one, &past));
    SHOW(pthread_join(pthread_self(), NULL));
}

#ifdef __x86_64__
int old_init(pthread_cond_t *, const pthread_condattr_t *);
int old_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5\n"
        ".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

// The old condition is one pointer long; the new code would write past it.
static void old_condition(void) {
    uint64_t words[8] = {0};
    old_init((pthread_cond_t *)words, NULL);
    pthread_mutex_lock(&plain);
    SHOW(old_timedwait((pthread_cond_t *)words, &plain, &past));
    pthread_mutex_unlock(&plain);
    SHOW(words[1] | words[2] | words[3] | words[4] | words[5]);
}
#else
static void old_condition(void) {}
#endif

static void unlock_plain(void *unused) {
    (void)unused;
    SHOW(pthread_mutex_unlock(&plain));
}

static void *wait_on_condition(void *unused) {
    pthread_mutex_lock(&plain);
    pthread_cleanup_push(unlock_plain, NULL);
    sem_post(&ready);
    while (true)
        pthread_cond_wait(&condition, &plain);
    pthread_cleanup_pop(0);
    return unused;
}

static void *wait_on_semaphore(void *unused) {
    sem_post(&ready);
    sem_wait(&never);
    return unused;
}

static void *spin_cancellably(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&ready);
    while (true)
        compute(1, 1000);
    return unused;
}

static void *meet_pending_cancellation(void *reached) {
    sem_t one;
    sem_init(&one, 0, 1);
    pthread_cancel(pthread_self());
    pthread_mutex_lock(&plain);
    pthread_mutex_unlock(&plain);
    for (int i = 0; i < 2000; i++) {
        void *volatile block = malloc(10);
        free(block);
    }
    *(int *)reached = 1;
    sem_wait(&one);
    *(int *)reached = 2;
    return NULL;
}

static void cancellation(void) {
    void *(*bodies[])(void *) = {wait_on_condition, wait_on_semaphore, spin_cancellably};
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        void *value;
        pthread_create(&thread, NULL, bodies[i], NULL);
        sem_wait(&ready);
        sleep_for(0.01);
        pthread_cancel(thread);
        pthread_join(thread, &value);
        SHOW(value == PTHREAD_CANCELED);
    }
    int reached = 0;
    SHOW(in_thread(meet_pending_cancellation, &reached) == PTHREAD_CANCELED);
    SHOW(reached);
}

static void allocation(void) {
    volatile size_t huge = SIZE_MAX / 2;
    void *volatile block = malloc(100);
    void *aligned;
    SHOW(malloc(huge) != NULL);
    SHOW(calloc(huge, 4) != NULL);
    SHOW(posix_memalign(&aligned, 3, 8));
    SHOW((uintptr_t)(block = realloc(block, 5000)) % 8);
    SHOW(malloc_usable_size(block) >= 5000);
    SHOW((free(block), 0));
    SHOW((uintptr_t)aligned_alloc(4096, 4096) % 4096);
    SHOW(mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    SHOW(munmap((void *)1, 1));
}

static volatile sig_atomic_t caught[NSIG];
static sigjmp_buf escape;

static void count_signal(int signal) {
    caught[signal]++;
}

static void jump_out(int signal) {
    siglongjmp(escape, signal);
}

static void own_signals(void) {
    static char alternate[16384];
    SHOW(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    for (int number = 1; number < NSIG; number++) {
        struct sigaction before, action = {.sa_handler = count_signal};
        if (number != SIGSEGV && sigaction(number, &action, &before) == 0)
            printf("%d:%d ", number, before.sa_handler == SIG_DFL);
    }
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    while (!caught[SIGPROF])
        burn(0.03);
    raise(SIGRTMAX);
    for (int number = 1; number < NSIG; number++)
        if (caught[number])
            printf("\ncaught %d, %d times\n", number, caught[number]);
    signal(SIGALRM, jump_out);
    if (!sigsetjmp(escape, 1)) {
        ualarm(5000, 0);
        sem_wait(&never);
    }
    SHOW(sem_timedwait(&never, &past));
}

// Reading the cycle counter, as the vDSO's clock does, now raises SIGSEGV.
static void without_cycle_counter(void) {
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 30; clock() < end;)
        continue;
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
}

static void *masked_and_blocking(void *unused) {
    sigset_t all, none, pending;
    sigfillset(&all);
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    burn(0.03);
    sigpending(&pending);
    SHOW(sigisemptyset(&pending));
    SHOW(sigtimedwait(&all, NULL, &(struct timespec){0}));
    int interrupted = 0;
    for (int i = 0; i < 100; i++) {
        burn(0.0005);
        interrupted += ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, &none) != 0;
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) != 0;
    }
    SHOW(interrupted);
    SHOW(setuid(getuid())); // libc signals every other thread, and waits for their answers
    return unused;
}

static void coroutine(void) {
    burn(0.02);
    SHOW(sem_timedwait(&never, &past));
    allocation();
}

// On a stack that ends at a guard page, beyond which nothing may be read.
static void foreign_stack(void) {
    size_t size = 1 << 17;
    char *memory = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, size, PROT_READ | PROT_WRITE);
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = memory, .ss_size = size};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    swapcontext(&caller, &callee);
}

static void forks(void) {
    pid_t (*ways[])(void) = {fork, _Fork};
    for (int i = 0; i < 2; i++) {
        fflush(stdout);
        pid_t child = ways[i]();
        if (child == 0) {
            burn(0.01);
            allocation();
            other_locks();
            fflush(stdout);
            execl("/bin/sh", "sh", "-c", "exit 7", NULL);
        }
        int status;
        waitpid(child, &status, 0);
        SHOW(status);
    }
}

static int count_entries(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int return_five(void *unused) {
    (void)unused;
    return 5;
}

int main(void) {
    printf("errno %d\n", errno);
    SHOW(dlerror() != NULL);
    SHOW(count_entries("/proc/self/task"));
    sem_init(&ready, 0, 0);
    sem_init(&never, 0, 0);
    mutexes();
    robust_mutexes();
    mutexes(); // libc locks differently once there have been threads
    other_locks();
    old_condition();
    cancellation();
    allocation();
    own_signals();
    without_cycle_counter();
    in_thread(masked_and_blocking, NULL);
    foreign_stack();
    forks();
    thrd_t thread;
    int value;
    thrd_create(&thread, return_five, NULL);
    thrd_join(thread, &value);
    SHOW(value);
    SHOW(count_entries("/proc/self/fd"));
    puts("done");
    return 0;
}
