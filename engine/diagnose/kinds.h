// The kinds of finding. Help, --fail-on and every output format follow from this table.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

// ROW(id, name, heading, rule, traits...). A row declares `id##_kind` and its rule, a function that
// adds the findings. Rules run from the top, so that one can claim what a later one would repeat. A
// rule that serves several kinds runs once.
// clang-format off
#define FINDING_KINDS(ROW) \
    ROW(stall, "stall", "Stall", find_stalls, .loss = LOSS_SERIAL) \
    ROW(wake_storm, "wake-storm", "Wake-up storm", find_wake_storms, \
        .loss = LOSS_KERNEL, .is_all_waste = true, .calls_futex = true) \
    ROW(lock_contention, "lock-contention", "Lock contention", find_lock_contention, \
        .loss = LOSS_LOCKS, .is_all_waste = true, .calls_futex = true) \
    ROW(serial, "serial", "Serial stage", find_serial_stage, .loss = LOSS_SERIAL) \
    ROW(blocked, "blocked", "Blocked", find_blocked, .loss = LOSS_SLEEP, .calls_futex = true) \
    ROW(spin, "spin", "Spinning", find_spinning, .loss = LOSS_SPINNING, .is_all_waste = true) \
    ROW(false_sharing, "false-sharing", "False sharing", find_sharing, .loss = LOSS_SHARING) \
    ROW(true_sharing, "true-sharing", "True sharing", find_sharing, \
        .loss = LOSS_SHARING, .is_all_waste = true) \
    ROW(stride, "stride", "Stride", find_slow_access) \
    ROW(pointer_chase, "pointer-chase", "Pointer chasing", find_slow_access) \
    ROW(layout, "layout", "Layout", find_slow_access) \
    ROW(random_access, "random-access", "Random access", find_slow_access) \
    ROW(kernel_lock, "kernel-lock", "Kernel lock", find_kernel_locks, .loss = LOSS_KERNEL) \
    ROW(page_churn, "page-churn", "Page churn", find_page_churn, \
        .loss = LOSS_KERNEL, .is_all_waste = true) \
    ROW(system_call, "system-call", "System call", find_system_calls, .loss = LOSS_KERNEL) \
    ROW(imbalance, "imbalance", "Imbalance", find_imbalance, .loss = LOSS_IMBALANCE)
// clang-format on

struct survey;

// Why more CPUs did not make a program as much faster.
enum loss {
    LOSS_OTHER,
    LOSS_SHARING,
    LOSS_LOCKS,
    LOSS_SPINNING,
    LOSS_SERIAL,
    LOSS_KERNEL,
    LOSS_IMBALANCE,
    LOSS_MEMORY,
    LOSS_SLEEP,
    LOSS_BUSY_MACHINE,
    LOSS_COUNT
};

struct finding_kind {
    const char *name; // in JSON and in --fail-on
    const char *heading;
    struct error *(*rule)(struct survey *survey);
    // For `mobj scale`, which measures the gain of a kind that has a loss.
    enum loss loss;
    bool is_all_waste; // the fix also saves what the finding's samples cost on one CPU
    bool calls_futex;  // it explains the time in that system call
};

#define DECLARE_KIND(id, name, heading, rule, ...)                                                 \
    extern const struct finding_kind id##_kind;                                                    \
    MUST_CHECK struct error *rule(struct survey *survey);
FINDING_KINDS(DECLARE_KIND) // NOLINT(readability-redundant-declaration): kinds share rules
#undef DECLARE_KIND

extern const struct finding_kind *const finding_kinds[]; // ends with NULL

size_t finding_kind_row(const struct finding_kind *kind);
