// Walks down one column of a matrix whose rows are 4096 bytes long, so that every load falls on one
// cache set. --fixed pads each row by a line.
#include "sample.h"

enum {
    ROWS = 256,
    ROW_BYTES = 4096,
    LINE = 64,
    PASSES = 1000
};

_Alignas(ROW_BYTES) volatile char matrix[ROWS * (ROW_BYTES + LINE)];

// Many passes to a call, or calls and returns would make the stack's line a hot one.
__attribute__((noinline)) static long sum_column(long row_bytes) {
    long sum = 0;
    for (int pass = 0; pass < PASSES; pass++)
        for (long row = 0; row < ROWS; row++)
            sum += matrix[row * row_bytes + 5 * LINE];
    return sum;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    memset((char *)matrix, 1, sizeof matrix);
    long sum = 0;
    for (double deadline = now() + seconds; now() < deadline;)
        sum += sum_column(fixed ? ROW_BYTES + LINE : ROW_BYTES);
    return !sum;
}
