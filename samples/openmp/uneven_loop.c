// Imbalance: the rows of a triangle grow longer, so the thread with the last ones has most of the
// work, and the others wait for it at the end of the loop. --fixed hands rows out as threads come
// free. With --critical 1, the rows are even and every cell is added up in a critical section.
//
//     cc -O2 -g -fopenmp uneven_loop.c -o uneven_loop
#include "../sample.h"

#include <omp.h>

enum {
    ROWS = 128
};

static uint64_t total;

static void sum_triangle(void) {
#pragma omp parallel for schedule(runtime) reduction(+ : total)
    for (long row = 0; row < ROWS; row++)
        total += compute(row, row * row * row / 16);
}

static void sum_square(void) {
#pragma omp parallel for
    for (long cell = 0; cell < ROWS * ROWS; cell++) {
        uint64_t value = compute(cell, 10);
#pragma omp critical
        total += value;
    }
}

int main(int argc, char **argv) {
    double critical = 0;
    read_options(argc, argv, (struct setting[]){{"--critical", &critical}, {0}});
    omp_set_schedule(fixed ? omp_sched_dynamic : omp_sched_static, 0);
    long rounds = 0;
    for (double end = now() + seconds; now() < end; rounds++)
        critical ? sum_square() : sum_triangle();
    printf("%.0f rounds a second\n", (double)rounds / seconds);
    return !total;
}
