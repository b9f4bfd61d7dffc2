// Waits in every way that --sync traces.
//   every      each call waits once, in a function named after it
//   storm      very many short waits; prints the time that they took
//   deadlock   two threads wait for each other until an alarm ends the process
//   abandoned  a wait is left by cancellation, and the process goes on
#include "sample.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#define HOLD 0.05

pthread_mutex_t the_mutex = PTHREAD_MUTEX_INITIALIZER, other_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t the_rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t the_condition = PTHREAD_COND_INITIALIZER;
pthread_spinlock_t the_spin_lock;
pthread_barrier_t the_barrier;
sem_t the_semaphore;
static pthread_t sleeper;
static atomic_int arrived;

static const struct timespec *deadline(clockid_t clock) {
    static __thread struct timespec time;
    clock_gettime(clock, &time);
    time.tv_sec += 100;
    return &time;
}

#define REAL deadline(CLOCK_REALTIME)
#define MONOTONIC CLOCK_MONOTONIC, deadline(CLOCK_MONOTONIC)
#define LOCKED(name, ...) X(name, , (__VA_ARGS__), pthread_mutex_unlock(&the_mutex))
#define RWLOCKED(name, ...) X(name, , (__VA_ARGS__), pthread_rwlock_unlock(&the_rwlock))
#define SIGNALLED(name, ...)                                                                       \
    X(name, pthread_mutex_lock(&other_mutex), (&the_condition, &other_mutex, ##__VA_ARGS__),       \
      pthread_mutex_unlock(&other_mutex))
#define JOINED(name, ...)                                                                          \
    X(name, pthread_t thread;                                                                      \
      pthread_create(&thread, NULL, await_release, NULL), (thread, NULL, ##__VA_ARGS__), )
// clang-format off
#define EACH_CALL                                                                                  \
    LOCKED(pthread_mutex_lock, &the_mutex)                                                         \
    LOCKED(pthread_mutex_timedlock, &the_mutex, REAL)                                              \
    LOCKED(pthread_mutex_clocklock, &the_mutex, MONOTONIC)                                         \
    RWLOCKED(pthread_rwlock_rdlock, &the_rwlock)                                                   \
    RWLOCKED(pthread_rwlock_timedrdlock, &the_rwlock, REAL)                                        \
    RWLOCKED(pthread_rwlock_clockrdlock, &the_rwlock, MONOTONIC)                                   \
    RWLOCKED(pthread_rwlock_wrlock, &the_rwlock)                                                   \
    RWLOCKED(pthread_rwlock_timedwrlock, &the_rwlock, REAL)                                        \
    RWLOCKED(pthread_rwlock_clockwrlock, &the_rwlock, MONOTONIC)                                   \
    X(pthread_spin_lock, , (&the_spin_lock), pthread_spin_unlock(&the_spin_lock))                  \
    X(sem_wait, , (&the_semaphore), )                                                              \
    X(sem_timedwait, , (&the_semaphore, REAL), )                                                   \
    X(sem_clockwait, , (&the_semaphore, MONOTONIC), )                                              \
    X(pthread_barrier_wait, , (&the_barrier), )                                                    \
    SIGNALLED(pthread_cond_wait)                                                                   \
    SIGNALLED(pthread_cond_timedwait, REAL)                                                        \
    SIGNALLED(pthread_cond_clockwait, MONOTONIC)                                                   \
    JOINED(pthread_join)                                                                           \
    JOINED(pthread_timedjoin_np, REAL)                                                             \
    JOINED(pthread_clockjoin_np, MONOTONIC)
// clang-format on

static atomic_bool released;

static void *await_release(void *unused) {
    while (!released)
        sleep_for(0.002);
    return unused;
}

#define X(name, before, arguments, after)                                                          \
    static void *call_##name(void *unused) {                                                       \
        before;                                                                                    \
        arrived++;                                                                                 \
        double start = now();                                                                      \
        name arguments;                                                                            \
        printf("call_" #name " %.9f\n", now() - start);                                            \
        after;                                                                                     \
        return unused;                                                                             \
    }
EACH_CALL
#undef X

static void every(void) {
#define X(name, ...) call_##name,
    void *(*calls[])(void *) = {EACH_CALL};
    enum {
        COUNT = sizeof calls / sizeof *calls
    };
    pthread_t threads[COUNT];
    pthread_spin_init(&the_spin_lock, 0);
    pthread_barrier_init(&the_barrier, NULL, 2);
    pthread_mutex_lock(&the_mutex);
    pthread_rwlock_wrlock(&the_rwlock);
    pthread_spin_lock(&the_spin_lock);
    for (int i = 0; i < COUNT; i++)
        pthread_create(&threads[i], NULL, calls[i], NULL);
    while (arrived < COUNT)
        sleep_for(0.002);
    sleep_for(3 * HOLD);
    pthread_spin_unlock(&the_spin_lock);
    pthread_mutex_unlock(&the_mutex);
    pthread_rwlock_unlock(&the_rwlock);
    for (int i = 0; i < 3; i++)
        sem_post(&the_semaphore);
    pthread_barrier_wait(&the_barrier);
    pthread_mutex_lock(&other_mutex);
    pthread_cond_broadcast(&the_condition);
    pthread_mutex_unlock(&other_mutex);
    released = true;
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

static sem_t turns[2];
static double waited[2];

static void *take_turns(void *argument) {
    long self = *(long *)argument;
    for (double end = now() + 10 * HOLD; !released && now() < end;) {
        double start = now();
        sem_wait(&turns[self]);
        waited[self] += now() - start;
        compute(1, 10000);
        sem_post(&turns[!self]);
    }
    released = true;
    sem_post(&turns[!self]);
    return NULL;
}

static void *lock_other_first(void *unused) {
    pthread_mutex_lock(&other_mutex);
    arrived++;
    pthread_mutex_lock(&the_mutex);
    return unused;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    sem_init(&the_semaphore, 0, 0);
    if (strcmp(mode, "every") == 0) {
        every();
    } else if (strcmp(mode, "storm") == 0) {
        sem_init(&turns[0], 0, 1);
        sem_init(&turns[1], 0, 0);
        run_workers(take_turns, 2);
        printf("%.9f\n", waited[0] + waited[1]);
    } else if (strcmp(mode, "deadlock") == 0) {
        pthread_mutex_lock(&the_mutex);
        pthread_create(&sleeper, NULL, lock_other_first, NULL);
        while (!arrived)
            sleep_for(0.002);
        ualarm(500000, 0);
        pthread_mutex_lock(&other_mutex);
    } else if (strcmp(mode, "abandoned") == 0) {
        double start = now();
        pthread_create(&sleeper, NULL, call_sem_wait, NULL);
        while (!arrived)
            sleep_for(0.002);
        sleep_for(HOLD);
        pthread_cancel(sleeper);
        pthread_join(sleeper, NULL);
        printf("%.9f\n", now() - start);
        sleep_for(6 * HOLD);
    } else {
        return 2;
    }
    return 0;
}
