// What the kernel lets this process record, found by trying; and for what it refuses, the cause and
// the remedy.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum perf_right {
    RIGHT_USER_MODE,   // events on one's own processes
    RIGHT_KERNEL_MODE, // also while they are in the kernel
    RIGHT_ALL_CPUS,    // events on every process
    RIGHT_COUNT
};

#define NO_PARANOID_LEVEL INT32_MIN

struct permissions {
    int refusals[RIGHT_COUNT]; // errno, or 0 when granted
    int paranoid;              // kernel.perf_event_paranoid
    bool is_filtered;          // a seccomp filter stops the call before the kernel looks at it
    bool is_root, has_perfmon, has_sys_admin;
    bool in_user_namespace; // where capabilities count for nothing here
    bool sees_frames, sees_kernel_symbols;
};

struct permissions permissions_probe(void);

static inline bool permissions_allow(const struct permissions *permissions, enum perf_right right) {
    return permissions->refusals[right] == 0;
}

struct obstacle { // both NULL when there is none
    const char *cause, *remedy;
};

// The strings of the first are valid until its next call.
struct obstacle obstacle_to_right(const struct permissions *permissions, enum perf_right right);
struct obstacle obstacle_to_frames(const struct permissions *permissions);
struct obstacle obstacle_to_kernel_symbols(const struct permissions *permissions);

// A descriptor that closes at exec, or -1 with errno.
int perf_event_open(const struct perf_event_attr *attr, int tid, int cpu, int group);
// Samples a second. It leaves room below kernel.perf_event_max_sample_rate, where throttling
// begins.
uint64_t highest_permitted_rate(void);
