// Each thread counts into a row of its own, but the rows are 16 bytes long.
#include "workload.h"

static OWN_LINE unsigned counts[2][4];

static void count_grades(unsigned *row, const unsigned *scores, int length) {
    for (int i = 0; i < length; i++)
        row[scores[i] / 26]++;
}

static long grade(int index) {
    unsigned scores[4096], local[4] = {0};
    uint64_t seed = index;
    long done = 0;
    for (int i = 0; i < 4096; i++)
        scores[i] = next_random(&seed) % 101;
    for (; !workload.over; done++)
        count_grades(workload.fixed ? local : counts[index], scores, 4096);
    result = local[0] + counts[index][0];
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(2, grade));
}
