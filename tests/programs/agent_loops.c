// The bare loops that bench_agent.py times. Takes a loop's name and a count, and prints the ns that
// one round took.
#include "sample.h"

#include <semaphore.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin_lock;
static sem_t semaphore;
static void *volatile block;

__attribute__((noinline)) static void *xmalloc(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

#define LOOP(name, take, give_back)                                                                \
    if (strcmp(arguments[1], name) == 0)                                                           \
        for (long i = 0; i < count; i++) {                                                         \
            take;                                                                                  \
            give_back;                                                                             \
        }

// In a second thread, since libc takes short cuts while there is only one.
static void *time_loop(void *context) {
    char **arguments = context;
    long count = strtol(arguments[2], NULL, 10);
    // An allocation may have to wait for a profiler; an uncontended lock never sleeps.
    bool allocates = strcmp(arguments[1], "malloc") == 0 || strcmp(arguments[1], "wrapper") == 0;
    clockid_t clock = allocates ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    double start = read_clock(clock);
    LOOP("malloc", block = malloc(64), free(block))
    LOOP("wrapper", block = xmalloc(64), free(block))
    LOOP("mutex", pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
    LOOP("rwlock", pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
    LOOP("spin", pthread_spin_lock(&spin_lock), pthread_spin_unlock(&spin_lock))
    LOOP("semaphore", sem_wait(&semaphore), sem_post(&semaphore))
    printf("%.3f\n", (read_clock(clock) - start) * 1e9 / (double)count);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    pthread_spin_init(&spin_lock, 0);
    sem_init(&semaphore, 0, 1);
    pthread_t thread;
    pthread_create(&thread, NULL, time_loop, argv);
    pthread_join(thread, NULL);
    return 0;
}
