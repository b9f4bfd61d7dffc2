// The textbook product, whose inner loop runs down a column. The fix swaps two loops.
#include "workload.h"

#define N 1536

static double left[N], right[N][N], product[N];

static void multiply_row(void) {
    for (int j = 0; j < N; j++)
        for (int k = 0; k < N; k++)
            product[j] += left[k] * right[k][j];
}

static void multiply_row_in_order(void) {
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++)
            product[j] += left[k] * right[k][j];
}

static uint64_t multiply(void) {
    if (workload.fixed)
        multiply_row_in_order();
    else
        multiply_row();
    return (uint64_t)product[N / 2];
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    for (int i = 0; i < N; i++) {
        left[i] = i % 7;
        for (int j = 0; j < N; j++)
            right[i][j] = i ^ j;
    }
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = multiply();
    return print_rate(done);
}
