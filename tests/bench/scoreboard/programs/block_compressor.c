// Blocks are compressed by a pool, but one thread checksums them all first, and cannot keep up.
#include "workload.h"
#include <semaphore.h>

#define COMPRESSORS 3

static sem_t filled, empty;

static uint64_t checksum_block(uint64_t block) {
    return compute(block, 600000);
}

static long read_blocks(void) {
    for (long block = 0; !workload.over; block++) {
        sem_wait(&empty);
        if (!workload.fixed)
            result = checksum_block(block);
        sem_post(&filled);
    }
    for (int i = 0; i < COMPRESSORS; i++)
        sem_post(&filled);
    return 0;
}

static long compress_blocks(void) {
    long done = 0;
    for (sem_wait(&filled); !workload.over; sem_wait(&filled)) {
        if (workload.fixed)
            result = checksum_block(done);
        result = compute(done++, 150000);
        sem_post(&empty);
    }
    sem_post(&empty);
    return done;
}

static long take_part(int index) {
    return index ? compress_blocks() : read_blocks();
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    sem_init(&filled, 0, 0);
    sem_init(&empty, 0, 16);
    start_clock();
    return print_rate(run_threads(COMPRESSORS + 1, take_part));
}
