// Adds up a matrix column by column, though it lies in memory row by row. Each load fetches a cache
// line and uses 8 bytes of it. The fix swaps the two loops.
#include "sample.h"

enum {
    SIDE = 2048
};

long matrix[SIDE][SIDE];

__attribute__((noinline)) static long sum_by_columns(long side) {
    long sum = 0;
    for (long column = 0; column < side; column++)
        for (long row = 0; row < side; row++)
            sum += OPAQUE(matrix[row][column]);
    return sum;
}

__attribute__((noinline)) static long sum_by_rows(long side) {
    long sum = 0;
    for (long row = 0; row < side; row++)
        for (long column = 0; column < side; column++)
            sum += OPAQUE(matrix[row][column]);
    return sum;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    memset(matrix, 1, sizeof matrix);
    long passes = 0;
    double start = now();
    for (; !passes || now() < start + seconds; passes++)
        OPAQUE(fixed ? sum_by_rows(SIDE) : sum_by_columns(SIDE));
    printf("%.0f million elements a second\n",
           (double)passes * SIDE * SIDE / (now() - start) / 1e6);
    return 0;
}
