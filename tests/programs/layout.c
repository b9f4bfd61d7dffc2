// A struct with a hole, a nested array and a second cache line. Two threads count misses, and one
// of them counts `late` too.
#include "sample.h"

struct pair {
    long hits, misses;
};

struct statistics {
    _Alignas(64) char kind;
    struct pair pairs[4];
    long late;
} stats;

static void *count(void *argument) {
    long index = *(long *)argument;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < 0.2)
        for (int i = 0; i < 100000; i++) {
            __atomic_fetch_add(&stats.pairs[index + 1].misses, 1, __ATOMIC_SEQ_CST);
            if (index)
                __atomic_fetch_add(&stats.late, 1, __ATOMIC_SEQ_CST);
        }
    return NULL;
}

int main(void) {
    run_workers(count, 2);
    return 0;
}
