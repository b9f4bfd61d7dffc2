// address_biases cold|shared|padded: the two cases in which sampled addresses mislead.
//
// cold:   one load reads cold memory 1 time in 16. It is there twice: in `recomputed` its address
//         survives in a register, and in `resampled` nothing can give it back.
// shared: two threads each store to seven lines of their own and to one that both have.
// padded: the same with no line shared.
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLD_BITS = 25,
    HOT_WORDS = 64,
    LOADS = 100000000,
    ROUNDS = 200000000
};

uint64_t cold[1 << COLD_BITS], hot[HOT_WORDS];

struct line {
    _Alignas(128) volatile uint64_t words[2];
} own[2][8], shared;

static uint64_t *choose(uint64_t *x) {
    *x = *x * 6364136223846793005u + 1442695040888963407u;
    uintptr_t is_cold = -(uintptr_t)((*x >> 32) % 16 == 0);
    return (uint64_t *)(((uintptr_t)&cold[*x >> (64 - COLD_BITS)] & is_cold) |
                        ((uintptr_t)&hot[*x >> 58] & ~is_cold));
}

// The byte swaps are there because the decoder does not follow them.
#ifdef __x86_64__
#define LOAD_KEEPING(value, address)                                                               \
    __asm__ volatile("mov %1, %0; mov (%0), %0" : "=&r"(value) : "r"(address) : "memory")
#define LOAD_LOSING(value)                                                                         \
    __asm__ volatile("bswap %0; bswap %0; mov (%0), %0" : "+r"(value) : : "memory")
#else
#define LOAD_KEEPING(value, address)                                                               \
    __asm__ volatile("mov %0, %1; ldr %0, [%0]" : "=&r"(value) : "r"(address) : "memory")
#define LOAD_LOSING(value)                                                                         \
    __asm__ volatile("rev %0, %0; rev %0, %0; ldr %0, [%0]" : "+r"(value) : : "memory")
#endif

__attribute__((noinline)) void recomputed(void) {
    for (uint64_t i = 0, x = 1, value; i < LOADS; i++, x += value)
        LOAD_KEEPING(value, choose(&x));
}

__attribute__((noinline)) void resampled(void) {
    for (uint64_t i = 0, x = 1, value; i < LOADS; i++, x += value) {
        value = (uintptr_t)choose(&x);
        LOAD_LOSING(value);
    }
}

static int is_padded;

static void pin(size_t thread) {
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE && !CPU_COUNT(&one); cpu++)
        if (CPU_ISSET(thread ? CPU_SETSIZE - 1 - cpu : cpu, &allowed))
            CPU_SET(thread ? CPU_SETSIZE - 1 - cpu : cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void *store(void *argument) {
    size_t thread = (size_t)argument;
    volatile uint64_t *first = is_padded ? own[thread][0].words : &shared.words[thread];
    pin(thread);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        *first = round;
#pragma GCC unroll 7
        for (int i = 1; i < 8; i++)
            own[thread][i].words[0] = round;
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    if (!strcmp(argv[1], "cold")) {
        memset(cold, 0, sizeof cold);
        recomputed();
        resampled();
        return 0;
    }
    is_padded = !strcmp(argv[1], "padded");
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, store, (void *)i);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
