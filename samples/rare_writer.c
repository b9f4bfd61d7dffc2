// One thread reads a limit all the time. Another stores to the field beside it, once in some
// hundred multiplications: too seldom to draw a sample, and often enough to keep taking the cache
// line away from the reader. The fix moves that field to a line of its own.
#include "sample.h"

enum {
    LINE = 128,
    BATCH = 100000
};

struct server {
    long limit, served;
    _Alignas(LINE) long served_apart;
};

volatile struct server server = {.limit = 3};

static double deadline, steps = 300;
static long checks;

__attribute__((noinline)) static void account(volatile long *served) {
    for (uint64_t value = 1; now() < deadline;)
        for (long done = 0; done < BATCH; done += (long)steps + 1)
            *served = (long)(value = compute(value, (long)steps));
}

__attribute__((noinline)) static long check_limit(void) {
    long sum = 0;
    for (long i = 0; i < BATCH; i++)
        sum += server.limit ^ i;
    return sum;
}

static void *run_worker(void *argument) {
    if (*(long *)argument)
        account(fixed ? &server.served_apart : &server.served);
    else
        for (; now() < deadline && check_limit(); checks += BATCH)
            continue;
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, (struct setting[]){{"--steps", &steps}, {0}});
    deadline = now() + seconds;
    run_workers(run_worker, 2);
    printf("%.0f million checks a second\n", (double)checks / seconds / 1e6);
    return 0;
}
