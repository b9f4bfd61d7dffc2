// An idle thread of a pool polls a flag while another has the only job. With --yield 1 it calls
// sched_yield between looks, which burns its CPU all the same. --fixed sleeps on a condition.
#include "sample.h"

#include <stdatomic.h>

static struct {
    _Alignas(128) atomic_bool stop;
    pthread_mutex_t guard;
    pthread_cond_t changed;
} pool = {.guard = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static double yields;

__attribute__((noinline)) static void wait_for_work(void) {
    if (fixed) {
        pthread_mutex_lock(&pool.guard);
        while (!pool.stop)
            pthread_cond_wait(&pool.changed, &pool.guard);
        pthread_mutex_unlock(&pool.guard);
    } else if (yields > 0) {
        while (!pool.stop)
            sched_yield();
    } else {
        while (!pool.stop)
            continue;
    }
}

static void *work(void *index) {
    if (*(long *)index) {
        wait_for_work();
        return NULL;
    }
    for (double end = now() + seconds; now() < end;)
        compute(1, 100000);
    pthread_mutex_lock(&pool.guard);
    pool.stop = true;
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.guard);
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, (const struct setting[]){{"--yield", &yields}, {0}});
    run_workers(work, 2);
    printf("%.1f s of CPU time\n", read_clock(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
