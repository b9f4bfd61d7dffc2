// Transactions commit in turn. Each commit wakes all the waiters, of whom one can go on. The fix
// gives each its own condition.
#include "workload.h"

#define THREADS 32

static pthread_mutex_t order_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed, your_turn[THREADS];
static long turn;
static bool closed;

static bool commit_in_order(int index) {
    pthread_mutex_lock(&order_lock);
    while (turn % THREADS != index)
        pthread_cond_wait(workload.fixed ? &your_turn[index] : &turn_changed, &order_lock);
    if (index == 0)
        closed = workload.over;
    bool more = !closed;
    turn++;
    pthread_mutex_unlock(&order_lock);
    if (workload.fixed)
        pthread_cond_signal(&your_turn[(index + 1) % THREADS]);
    else
        pthread_cond_broadcast(&turn_changed);
    return more;
}

static long transact(int index) {
    long done = 0;
    do
        result = compute(done++, 40000);
    while (commit_in_order(index));
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    pthread_cond_init(&turn_changed, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_cond_init(&your_turn[i], NULL);
    start_clock();
    return print_rate(run_threads(THREADS, transact));
}
