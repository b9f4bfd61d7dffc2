// One look at a thread through /proc, without stopping it: whether it sleeps, in which system call,
// and its stack.
#pragma once

#include "collect/queues/runs.h"
#include "program/runtime.h"

#include <stdbool.h>

struct schedule_counts {
    uint64_t arrivals;    // on a CPU; 0 when the kernel does not count them
    uint64_t queued_time; // ns spent runnable but waiting for one
};

struct observation {
    uint32_t pid, tid;
    uint64_t spacing; // ns since its thread's last turn; 0 for a look that was out of turn
    struct schedule_counts counts;
    bool is_gone, is_asleep;
    bool was_refused;    // the rest may not be read
    int64_t system_call; // or -1
    uint64_t arguments[3], stack_pointer;
    uint64_t program_counter; // 0 when the registers were not read
    struct lock_copy lock;    // at a futex call's address, or zeros
    size_t stack_size;
    uint8_t stack[];
};

struct look {
    uint32_t pid, tid;
    uint64_t spacing;
    bool wants_counts;
    uint64_t asleep_since_arrival; // it is known to sleep while `arrivals` has this value; or 0
};

// Appends an ENTRY_OBSERVATION, with its time since `start`. Returns whether it copied a stack,
// which is the dear part.
bool observe_thread(const struct look *look, uint64_t start, struct run *run);
