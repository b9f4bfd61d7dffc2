// Four threads do the same work twice: under one global mutex, and under a mutex of their own.
// Both cost the same CPU time, but the first makes them wait 0 + 1 + 2 + 3 lengths of the work.
// The fix uses the private mutexes both times.
#include "sample.h"

enum {
    THREADS = 4,
    LINE = 64
};

_Alignas(LINE) pthread_mutex_t global_mutex = PTHREAD_MUTEX_INITIALIZER;

struct worker {
    _Alignas(LINE) pthread_mutex_t own_mutex;
    double global_wait, local_wait;
} workers[THREADS];

__attribute__((noinline)) static void work(void) {
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds / (THREADS + 2);
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        compute(1, 200000);
}

__attribute__((noinline)) static void lock_global(struct worker *worker) {
    double asked = now();
    pthread_mutex_lock(&global_mutex);
    worker->global_wait += now() - asked;
    work();
    pthread_mutex_unlock(&global_mutex);
}

__attribute__((noinline)) static void lock_local(struct worker *worker) {
    double asked = now();
    pthread_mutex_lock(&worker->own_mutex);
    worker->local_wait += now() - asked;
    work();
    pthread_mutex_unlock(&worker->own_mutex);
}

static void *run_worker(void *argument) {
    struct worker *worker = &workers[*(long *)argument];
    if (fixed)
        lock_local(worker);
    else
        lock_global(worker);
    lock_local(worker);
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_mutex_init(&workers[i].own_mutex, NULL);
    run_workers(run_worker, THREADS);
    double global_wait = 0, local_wait = 0;
    for (int i = 0; i < THREADS; i++) {
        global_wait += workers[i].global_wait;
        local_wait += workers[i].local_wait;
    }
    printf("lock_global waited %.6f s\nlock_local waited %.6f s\n", global_wait, local_wait);
    return 0;
}
