// What the samples share: options, clocks, and threads that are pinned to CPUs.
#pragma once

#ifndef _GNU_SOURCE // for pinning; so include this file first
#define _GNU_SOURCE
#endif

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct setting {
    const char *option; // NULL ends a list
    double *value;
};

static bool fixed;
static double seconds = 2;

static inline bool read_setting(const struct setting *settings, const char *option,
                                const char *text) {
    for (; settings && settings->option; settings++)
        if (strcmp(settings->option, option) == 0) {
            char *end;
            *settings->value = strtod(text, &end);
            return end != text && !*end && *settings->value >= 0;
        }
    return false;
}

// Reads --fixed, --seconds S and the sample's own settings.
static inline void read_options(int argc, char **argv, const struct setting *own) {
    static const struct setting common[] = {{"--seconds", &seconds}, {0}};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--fixed") == 0) {
            fixed = true;
        } else if (i + 1 < argc && (read_setting(common, argv[i], argv[i + 1]) ||
                                    read_setting(own, argv[i], argv[i + 1]))) {
            i++;
        } else {
            fprintf(stderr, "usage: %s [--fixed] [--seconds N]", argv[0]);
            for (; own && own->option; own++)
                fprintf(stderr, " [%s N]", own->option);
            fputc('\n', stderr);
            exit(2);
        }
    }
}

static inline double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static inline void sleep_for(double length) {
    if (length > 0)
        nanosleep(
            &(struct timespec){(time_t)length, (long)((length - (double)(time_t)length) * 1e9)},
            NULL);
}

// Arithmetic that touches no memory, about a nanosecond or two a step.
static inline uint64_t compute(uint64_t value, long steps) {
    while (steps--) {
        value = value * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return value;
}

// Keeps the compiler from dropping, reordering or vectorising the loop that computes the value.
#define OPAQUE(expression)                                                                         \
    ({                                                                                             \
        long value_ = (long)(expression);                                                          \
        __asm__ volatile("" : "+r"(value_));                                                       \
        value_;                                                                                    \
    })

// Left alone, the scheduler of a small VM may keep every thread on one CPU, where nothing contends.
static inline void pin_to_cpu(pthread_attr_t *attributes, long index) {
    cpu_set_t allowed, chosen;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    CPU_ZERO(&chosen);
    index %= CPU_COUNT(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &chosen);
    pthread_attr_setaffinity_np(attributes, sizeof chosen, &chosen);
}

// The thread gets a pointer to its index.
static inline pthread_t start_thread(void *(*body)(void *), long *index, const char *name) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pin_to_cpu(&attributes, *index);
    int failure = pthread_create(&thread, &attributes, body, index);
    if (failure) {
        fprintf(stderr, "cannot start a thread: %s\n", strerror(failure));
        exit(1);
    }
    pthread_attr_destroy(&attributes);
    pthread_setname_np(thread, name);
    return thread;
}

// Runs `count` workers to their end.
static inline void run_workers(void *(*body)(void *), long count) {
    struct {
        pthread_t thread;
        long index;
    } workers[count];
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "worker%ld", i);
        workers[i].index = i;
        workers[i].thread = start_thread(body, &workers[i].index, name);
    }
    for (long i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}
