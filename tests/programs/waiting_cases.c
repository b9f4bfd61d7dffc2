// Ways in which four threads wait. Usage: waiting_cases CASE SECONDS
#include "sample.h"

#include <semaphore.h>
#include <stdatomic.h>

enum {
    THREADS = 4
};

static double deadline;
static pthread_mutex_t world = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t step;
static pthread_spinlock_t spin_lock;
static sem_t jobs;

__attribute__((noinline)) static void collect_garbage(void) {
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 0.08;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        compute(1, 100000);
}

static void *stop_the_world(void *argument) {
    while (now() < deadline) {
        sleep_for(*(long *)argument ? 0.002 : 0.1);
        pthread_mutex_lock(&world);
        if (!*(long *)argument)
            collect_garbage();
        pthread_mutex_unlock(&world);
    }
    return NULL;
}

static void *idle_in_pool(void *argument) {
    for (int round = 0; round < seconds / 0.05; round++) {
        if (*(long *)argument) {
            sem_wait(&jobs);
            compute(1, 100000);
            continue;
        }
        sleep_for(0.05);
        for (int i = 1; i < THREADS; i++)
            sem_post(&jobs);
    }
    return NULL;
}

static void *work_unevenly(void *argument) {
    for (int round = 0; round < seconds / 0.005; round++) {
        compute(1, *(long *)argument ? 200000 : 4000000);
        pthread_barrier_wait(&step);
    }
    return NULL;
}

static void *spin_in_libc(void *unused) {
    while (now() < deadline) {
        pthread_spin_lock(&spin_lock);
        compute(1, 2000);
        pthread_spin_unlock(&spin_lock);
    }
    return unused;
}

// Each worker holds the lock in turn. Then a thread that never leaves libc waits for it.
static void *wait_in_libc(void *unused) {
    static atomic_int finished;
    while (now() < deadline) {
        pthread_mutex_lock(&world);
        compute(1, 200000);
        pthread_mutex_unlock(&world);
        sleep_for(0.0001);
    }
    if (++finished < THREADS)
        return unused;
    pthread_t waiter;
    pthread_mutex_lock(&world);
    pthread_create(&waiter, NULL, (void *(*)(void *))(void (*)(void))pthread_mutex_lock, &world);
    sleep_for(0.1);
    pthread_mutex_unlock(&world);
    pthread_join(waiter, NULL);
    return unused;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void *(*body)(void *);
    } cases[] = {{"stop-the-world", stop_the_world},
                 {"idle-pool", idle_in_pool},
                 {"barrier", work_unevenly},
                 {"spin-lock", spin_in_libc},
                 {"wait-in-libc", wait_in_libc}};
    if (argc != 3)
        return 2;
    seconds = strtod(argv[2], NULL);
    deadline = now() + seconds;
    pthread_barrier_init(&step, NULL, THREADS);
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    sem_init(&jobs, 0, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            run_workers(cases[i].body, THREADS);
            return 0;
        }
    return 2;
}
