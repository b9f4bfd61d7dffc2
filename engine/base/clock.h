// The one clock that every source stamps its events with.
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

// By how much this process's time namespace is ahead of the kernel's own clock, which perf uses.
extern int64_t clock_offset;
// Call it before the clock is first read.
void clock_find_offset(void);

static inline uint64_t monotonic_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - (uint64_t)clock_offset;
}

static inline uint64_t process_cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

// 0 for a time before `start`.
static inline uint64_t time_since(uint64_t start, uint64_t time) {
    return time > start ? time - start : 0;
}
