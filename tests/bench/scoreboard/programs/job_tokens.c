// As in make, a job needs a token from a pipe. There is one token for four workers.
#include "workload.h"

#define WORKERS 4

static int tokens[2];

static void take_token(void) {
    char token;
    require(read(tokens[0], &token, 1) == 1, "read");
}

static void return_token(void) {
    require(write(tokens[1], "+", 1) == 1, "write");
}

static long run_jobs(int index) {
    long done = 0;
    for (; !workload.over; done++) {
        result = compute(done, 30000);
        take_token();
        result = compute(result + index, 300000);
        return_token();
    }
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    require(!pipe(tokens), "pipe");
    for (int i = 0; i < (workload.fixed ? WORKERS : 1); i++)
        return_token();
    start_clock();
    return print_rate(run_threads(WORKERS, run_jobs));
}
