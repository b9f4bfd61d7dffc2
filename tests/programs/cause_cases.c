// Threads that keep others waiting, and some that only seem to. Usage: cause_cases CASE SECONDS
#include "sample.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static double deadline;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t round_begins = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t all;
static sem_t turns[3];
static atomic_bool is_over;
static int pipe_ends[2];

static void run_for(double length) {
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + length;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        compute(1, 20000);
}

STEP hold_running(void) {
    run_for(0.012);
    __asm__ volatile("");
}

static _Atomic double asked;

// Returns for how long it kept the third thread waiting.
static inline __attribute__((always_inline)) double hold_lock(bool sleeps) {
    pthread_mutex_lock(&first);
    asked = 0;
    sem_post(&turns[2]);
    if (sleeps)
        sleep_for(0.006);
    else
        hold_running();
    double since = asked, waited = since ? now() - since : 0;
    pthread_mutex_unlock(&first);
    return waited;
}

__attribute__((noinline)) static double sleeping_holder(void) {
    return hold_lock(true);
}

__attribute__((noinline)) static double running_holder(void) {
    return hold_lock(false);
}

static void *ask_each_holder(void) {
    for (int round = 0; !is_over; round++) {
        sem_post(&turns[round % 2]);
        sem_wait(&turns[2]);
        asked = now();
        pthread_mutex_lock(&first);
        pthread_mutex_unlock(&first);
        is_over = now() > deadline;
    }
    sem_post(&turns[0]);
    sem_post(&turns[1]);
    return NULL;
}

static void *two_holders(void *argument) {
    long self = *(long *)argument;
    if (self == 2)
        return ask_each_holder();
    double held = 0;
    while (!sem_wait(&turns[self]) && !is_over)
        held += self ? running_holder() : sleeping_holder();
    printf("%s %.6f\n", self ? "running_holder" : "sleeping_holder", held);
    return NULL;
}

// The first thread waits for the second, which waits for the third.
static void *chain(void *argument) {
    long self = *(long *)argument;
    if (self == 2)
        pthread_rwlock_wrlock(&table);
    if (self == 1)
        pthread_mutex_lock(&first);
    pthread_barrier_wait(&all);
    if (self == 1)
        pthread_rwlock_rdlock(&table);
    if (self == 0)
        pthread_mutex_lock(&first);
    while (self == 2 && now() < deadline)
        hold_running();
    if (self)
        pthread_rwlock_unlock(&table);
    if (self != 2)
        pthread_mutex_unlock(&first);
    return NULL;
}

static void *wait_forever(long self, pthread_mutex_t *held, pthread_mutex_t *wanted) {
    if (self != 2)
        pthread_mutex_lock(held);
    pthread_barrier_wait(&all);
    if (self != 2)
        pthread_mutex_lock(wanted);
    sleep_for(deadline - now());
    _exit(0);
}

static void *deadlock(void *argument) {
    long self = *(long *)argument;
    return wait_forever(self, self ? &first : &second, self ? &second : &first);
}

static void *lock_twice(void *argument) {
    long self = *(long *)argument;
    return wait_forever(self, self ? &first : &second, &first);
}

static void *take_first(void *unused) {
    pthread_mutex_lock(&first);
    return unused;
}

static void *join_under_lock(void *argument) {
    pthread_t other;
    if (*(long *)argument) {
        pthread_mutex_lock(&first);
        pthread_create(&other, NULL, take_first, NULL);
        pthread_join(other, NULL);
    }
    sleep_for(deadline - now());
    _exit(0);
}

STEP prepare_batch(void) {
    compute(1, 12000000);
    __asm__ volatile("");
}

static void *do_share(void *unused) {
    compute(1, 3000000);
    return unused;
}

static void *start_for_each_batch(void *unused) {
    while (now() < deadline) {
        prepare_batch();
        run_workers(do_share, 2);
    }
    return unused;
}

static void *between_barriers(void *argument) {
    while (!is_over) {
        pthread_barrier_wait(&all);
        if (!*(long *)argument) {
            prepare_batch();
            is_over = now() > deadline;
        }
        pthread_barrier_wait(&all);
        do_share(NULL);
    }
    return NULL;
}

static void *feed_others(long self, double rest, long preparation, long job) {
    while (self && !sem_wait(&turns[0]) && !is_over)
        compute(1, job);
    for (; !self && !is_over; is_over = now() > deadline) {
        sleep_for(rest);
        compute(1, preparation);
        sem_post(&turns[0]);
    }
    sem_post(&turns[0]);
    return NULL;
}

static void *idle_server(void *argument) {
    return feed_others(*(long *)argument, 0.006, 1500000, 300000);
}

static void *with_logger(void *argument) {
    return feed_others(*(long *)argument, 0, 3000000, 20000);
}

// Every thread that the broadcast wakes has work.
static void *useful_broadcast(void *argument) {
    static long round;
    bool leads = !*(long *)argument;
    for (long done = 0, last = 0; !last;) {
        pthread_mutex_lock(&first);
        if (leads) {
            round++;
            is_over = now() > deadline;
            pthread_cond_broadcast(&round_begins);
        }
        while (round == done) // NOLINT(bugprone-infinite-loop): the leader counts the rounds
            pthread_cond_wait(&round_begins, &first);
        done = round;
        last = is_over;
        pthread_mutex_unlock(&first);
        compute(1, 100000);
        sleep_for(leads ? 0.001 : 0);
    }
    return NULL;
}

STEP post_event(void) {
    if (write(pipe_ends[1], "x", 1) < 0)
        _exit(1);
}

static void *poll_one_pipe(void *argument) {
    for (char byte; *(long *)argument && !is_over;)
        if (poll(&(struct pollfd){pipe_ends[0], POLLIN}, 1, 50) > 0 &&
            read(pipe_ends[0], &byte, 1) == 0)
            break;
    for (; !*(long *)argument && !is_over; is_over = now() > deadline) {
        post_event();
        sleep_for(0.0001);
    }
    return NULL;
}

static void *lock_one_file(void *unused) {
    int file = open("/proc/self/exe", O_RDONLY);
    while (now() < deadline) {
        flock(file, LOCK_EX);
        compute(1, 1000000);
        flock(file, LOCK_UN);
        sleep_for(0.0002);
    }
    return unused;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void *(*body)(void *);
        long threads; // 0: the main thread, which is not pinned
    } cases[] = {{"two-holders", two_holders, 3},
                 {"chain", chain, 3},
                 {"deadlock", deadlock, 3},
                 {"lock-twice", lock_twice, 3},
                 {"join-under-lock", join_under_lock, 2},
                 {"start-for-each-batch", start_for_each_batch, 0},
                 {"between-barriers", between_barriers, 3},
                 {"idle-server", idle_server, 4},
                 {"with-logger", with_logger, 2},
                 {"useful-broadcast", useful_broadcast, 8},
                 {"poll-one-pipe", poll_one_pipe, 24},
                 {"lock-one-file", lock_one_file, 4}};
    if (argc != 3 || pipe2(pipe_ends, O_NONBLOCK))
        return 2;
    deadline = now() + strtod(argv[2], NULL);
    pthread_barrier_init(&all, NULL, 3);
    for (int i = 0; i < 3; i++)
        sem_init(&turns[i], 0, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            if (cases[i].threads)
                run_workers(cases[i].body, cases[i].threads);
            else
                cases[i].body(NULL);
            return 0;
        }
    return 2;
}
