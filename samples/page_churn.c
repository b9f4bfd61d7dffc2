// Each step allocates a large scratch block and frees it, so malloc maps and unmaps it, and every
// page of it faults again. --fixed keeps one block for each thread.
#include "sample.h"

#include <malloc.h>

enum {
    WORKERS = 2,
    SCRATCH_BYTES = 256 << 10
};

static long steps[WORKERS];
static _Thread_local volatile uint64_t result;

__attribute__((noinline)) static uint64_t add_up(const volatile char *scratch) {
    uint64_t sum = 0;
    for (size_t at = 0; at < SCRATCH_BYTES; at += 64)
        sum += (unsigned char)scratch[at];
    return sum;
}

__attribute__((noinline)) static uint64_t evaluate(long step) {
    char *scratch = malloc(SCRATCH_BYTES);
    memset(scratch, (int)step, SCRATCH_BYTES);
    uint64_t sum = add_up(scratch);
    free(scratch);
    return sum;
}

__attribute__((noinline)) static uint64_t evaluate_in(char *scratch, long step) {
    memset(scratch, (int)step, SCRATCH_BYTES);
    return add_up(scratch);
}

static void *work(void *index) {
    char *kept = fixed ? malloc(SCRATCH_BYTES) : NULL;
    long count = 0;
    for (double end = now() + seconds; now() < end; count++)
        result = fixed ? evaluate_in(kept, count) : evaluate(count);
    steps[*(long *)index] = count;
    free(kept);
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
#ifdef M_MMAP_THRESHOLD
    // As MALLOC_MMAP_THRESHOLD_ would. Left alone, glibc does the same with blocks above 32 MiB.
    mallopt(M_MMAP_THRESHOLD, SCRATCH_BYTES / 2);
#endif
    run_workers(work, WORKERS);
    printf("%.0f thousand steps a second\n", (double)(steps[0] + steps[1]) / seconds / 1e3);
    return 0;
}
