// Two threads each count in a field of their own, in one cache line.
#include "sample.h"

#include <stdatomic.h>

struct traffic {
    atomic_long sent, received;
};

_Alignas(64) struct traffic traffic;

static void *count(void *index) {
    atomic_long *counter = *(long *)index ? &traffic.received : &traffic.sent;
    for (double end = now() + seconds; now() < end;)
        for (int step = 0; step < 10000; step++)
            ++*counter;
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    run_workers(count, 2);
    return 0;
}
