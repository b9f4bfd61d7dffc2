// The workload of `mobj doctor --selftest`: see layout.h.
#include "agent/selftest/layout.h"
#include "base/map.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#define PHASE 0.5                                              // seconds
#define NAMED __attribute__((noinline, visibility("default"))) // even when it is stripped

enum {
    STEPS = 20000, // between two looks at the clock
    NODES = (SELFTEST_NODES_END - SELFTEST_NODES) / SELFTEST_NODE_BYTES,
};

static atomic_int begun; // threads

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void **node_at(uint64_t number) {
    return (void **)(uintptr_t)(SELFTEST_NODES + number * SELFTEST_NODE_BYTES);
}

// Sattolo's shuffle leaves one cycle through all the nodes.
static void link_nodes(void) {
    for (uint64_t number = 0; number < NODES; number++)
        *node_at(number) = node_at(number);
    for (uint64_t number = NODES - 1; number > 0; number--) {
        void **other = node_at(hash_number(number) % number), *kept = *node_at(number);
        *node_at(number) = *other;
        *other = kept;
    }
}

NAMED void *selftest_add(void *counter) {
    for (int step = 0; step < STEPS; step++)
        atomic_fetch_add((atomic_long *)counter, 1);
    return counter;
}

NAMED void *selftest_follow(void *node) {
    for (int step = 0; step < STEPS; step++)
        node = *(void *volatile *)node;
    return node;
}

NAMED void *selftest_repeat(void *place) {
    bool follows = place == node_at(0);
    begun++;
    for (double end = now() + PHASE; now() < end;)
        place = follows ? selftest_follow(place) : selftest_add(place);
    return place;
}

// Each gets a CPU of its own, if there is one, and begins before the next, which fixes its THRID.
static bool start(pthread_t *thread, int turn, void *place) {
    cpu_set_t allowed, chosen;
    pthread_attr_t attributes;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&chosen);
    turn %= CPU_COUNT(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && turn-- == 0)
            CPU_SET(cpu, &chosen);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof chosen, &chosen);
    int before = begun;
    if (pthread_create(thread, &attributes, selftest_repeat, place))
        return false;
    while (begun == before)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return true;
}

int main(void) {
    long *counters = mmap((void *)SELFTEST_COUNTERS, SELFTEST_NODES_END - SELFTEST_COUNTERS,
                          PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t threads[3];
    if (counters != (void *)SELFTEST_COUNTERS)
        return 1;
    link_nodes();
    return !start(&threads[0], 0, &counters[0]) || !start(&threads[1], 1, &counters[1]) ||
           pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL) ||
           !start(&threads[2], 0, node_at(0)) || pthread_join(threads[2], NULL);
}
