// After each parallel step, one thread adds up the energy while the others wait at the barrier.
#include "workload.h"

#define THREADS 4
#define CELLS 4000

static pthread_barrier_t barrier;
static uint64_t cells[CELLS];
static bool finished;

static void advance_cells(int first, int end) {
    for (int i = first; i < end; i++)
        cells[i] = compute(cells[i] + i, 1000);
}

static uint64_t total_energy(int first, int end) {
    uint64_t energy = 0;
    for (int i = first; i < end; i++)
        energy += compute(cells[i], 1200);
    return energy;
}

static long simulate(int index) {
    int first = index * CELLS / THREADS, end = first + CELLS / THREADS;
    long steps = 0;
    for (; !finished; steps++) {
        advance_cells(first, end);
        if (workload.fixed)
            result = total_energy(first, end);
        pthread_barrier_wait(&barrier);
        if (index == 0 && !workload.fixed)
            result = total_energy(0, CELLS);
        if (index == 0)
            finished = workload.over;
        pthread_barrier_wait(&barrier);
    }
    return steps;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    pthread_barrier_init(&barrier, NULL, THREADS);
    start_clock();
    return print_rate(run_threads(THREADS, simulate));
}
