// What the scoreboard's programs share. Each works for 0.7 s, however it was compiled, and prints
// its rate. The argument `fixed` cures its fault.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define OWN_LINE __attribute__((aligned(128)))
#define MOST_THREADS 64

static struct OWN_LINE {
    volatile sig_atomic_t over;
    bool fixed;
    struct timespec start;
} workload;

static __thread volatile uint64_t result; // keeps work from being optimised away

static inline void require(bool success, const char *what) {
    if (!success) {
        perror(what);
        exit(1);
    }
}

static inline void *allocate(size_t count, size_t size) {
    void *block = calloc(count, size);
    require(block != NULL, "calloc");
    return block;
}

static inline void read_arguments(int argc, char **argv) {
    workload.fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
}

static inline void end_work(int signal_number) {
    (void)signal_number;
    workload.over = 1;
}

static inline void start_clock(void) {
    struct itimerval once = {{0, 0}, {0, 700000}};
    signal(SIGALRM, end_work);
    clock_gettime(CLOCK_MONOTONIC, &workload.start);
    setitimer(ITIMER_REAL, &once, NULL);
}

static inline int print_rate(long done) {
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    double seconds =
        (end.tv_sec - workload.start.tv_sec) + (end.tv_nsec - workload.start.tv_nsec) / 1e9;
    printf("%.1f units a second\n", done / seconds);
    return 0;
}

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

// Stands for a program's real work: one or two nanoseconds a step, and no shared memory.
static inline uint64_t compute(uint64_t value, long steps) {
    for (long i = 0; i < steps; i++)
        value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9u + 1;
    return value;
}

struct worker {
    pthread_t thread;
    long (*body)(int index);
    int index;
    long done;
};

static inline void *worker_main(void *argument) {
    struct worker *worker = (struct worker *)argument;
    worker->done = worker->body(worker->index);
    return NULL;
}

// Returns the sum of what the threads return.
static inline long run_threads(int count, long (*body)(int index)) {
    struct worker workers[MOST_THREADS];
    long done = 0;
    for (int i = 0; i < count; i++) {
        workers[i].body = body;
        workers[i].index = i;
        require(!pthread_create(&workers[i].thread, NULL, worker_main, &workers[i]), "thread");
    }
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        done += workers[i].done;
    }
    return done;
}
