// A Bloom filter sized for a hundred million keys holds a hundred thousand.
#include "workload.h"

static uint64_t *filter_words;
static uint64_t word_mask;

static int count_probes_set(uint64_t key) {
    int set = 0;
    for (int probe = 0; probe < 4; probe++) {
        uint64_t hash = next_random(&key);
        set += filter_words[hash & word_mask] >> (hash >> 25) & 1;
    }
    return set;
}

static void build_filter(size_t bytes) {
    filter_words = allocate(bytes, 1);
    word_mask = bytes / sizeof *filter_words - 1;
    for (uint64_t key = 0, seed = 1; key < 400000; key++) {
        uint64_t hash = next_random(&seed);
        filter_words[hash & word_mask] |= UINT64_C(1) << (hash >> 25);
    }
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    build_filter(workload.fixed ? 128 << 10 : 128 << 20);
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = count_probes_set(done * 0x9e3779b97f4a7c15u);
    return print_rate(done);
}
