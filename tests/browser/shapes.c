// What is awkward for the analyzer to show: unnamed and huge types, a long function, a deep stack,
// an inlined caller of a lock, and a line that two processes share.
// shapes.sh records it.
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define REPEAT(turns) for (long turn = 0; turn < (turns); turn++)

volatile struct { long apples, pears; } fruit;

volatile struct { long nails, screws, bolts; } hardware;

#if __has_include("long_parts.h") // shapes.sh writes it, with struct huge
#include "long_parts.h"
#else
void long_function(void);
#endif

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

APART static void count_things(void) {
    REPEAT(30000000) {
        fruit.pears = fruit.pears * 3 + 1;
    }
    REPEAT(30000000) {
        hardware.bolts = hardware.bolts * 3 + 1;
    }
}

APART static void descend(int levels) {
    if (levels)
        descend(levels - 1);
    else
        count_things();
    fruit.apples++;
}

static inline __attribute__((always_inline)) void take_gate(void) {
    pthread_mutex_lock(&gate);
}

static void *pass_gate(void *unused) {
    take_gate();
    usleep(20000);
    pthread_mutex_unlock(&gate);
    return unused;
}

// Each process maps the memory anew, and so sees it at an address of its own.
APART static void share(int file, long side) {
    volatile long *pages = mmap(NULL, 4096 << side, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REPEAT(30000000) {
        pages[side] = pages[side] * 3 + 1;
    }
}

int main(void) {
    descend(60);
    long_function();
    pthread_t threads[3];
    REPEAT(3) {
        pthread_create(&threads[turn], NULL, pass_gate, NULL);
    }
    REPEAT(3) {
        pthread_join(threads[turn], NULL);
    }
    int file = memfd_create("counters", 0);
    if (ftruncate(file, 8192))
        return 1;
    pid_t child = fork();
    share(file, child == 0);
    return child && wait(NULL) < 0;
}
