// A triangular loop under OpenMP's static schedule: the first thread gets most of the pairs.
#include "workload.h"
#include <omp.h>

#define POINTS 1200

static uint64_t compare_pairs(void) {
    uint64_t total = 0;
#pragma omp parallel for schedule(runtime) reduction(+ : total)
    for (int i = 0; i < POINTS; i++)
        for (int j = i + 1; j < POINTS; j++)
            total += compute(i * POINTS + j, 12);
    return total;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    omp_set_schedule(workload.fixed ? omp_sched_dynamic : omp_sched_static, workload.fixed ? 8 : 0);
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = compare_pairs();
    return print_rate(done);
}
