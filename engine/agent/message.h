// What the agent tells the recorder. A message holds no pointers: its `size` bytes can be copied,
// queued and sorted. Times are those of the recorder's monotonic_now.
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stdint.h>

#define AGENT_REGISTERS 33 // indexed by perf's numbers, PERF_REG_X86_* or PERF_REG_ARM64_*
#define AGENT_NAME_BYTES 16
#define SAMPLE_SIGNAL 33
#define AGENT_SLICE (100 * MILLISECOND)

enum agent_message_kind {
    AGENT_SAMPLE,  // `sample` and `state`; `data` is the stack
    AGENT_WAIT,    // `wait` and `state`; `data` is the stack. One slice: `time` is its end.
                   // Most slices after a wait's first have no stack
    AGENT_RELEASE, // likewise, for a call that may end others' waits; `wait.release` is its own

    // These stand in for perf's records, and come only with the signal source.
    AGENT_EXEC,    // `task.name`: a new program image, whose mappings follow
    AGENT_FORK,    // `task`: a new thread, or a new process when `pid` is not `parent_pid`
    AGENT_RENAME,  // `task.name`
    AGENT_EXIT,    // the thread has ended
    AGENT_MAPPING, // `mapping`; `data` is its path, as perf would give it. Replaces the range

    // Never passed on by the link.
    AGENT_MAPS_TEXT, // `data` is whole lines of /proc/self/maps
    AGENT_WITHDRAW,  // `task.name`: the process is about to install a seccomp filter
    AGENT_KIND_COUNT
};

// The first values of enum wait_kind, whose header the agent may not include.
enum agent_wait_kind {
    AGENT_WAIT_MUTEX,
    AGENT_WAIT_READ_LOCK,
    AGENT_WAIT_WRITE_LOCK,
    AGENT_WAIT_SPIN_LOCK,
    AGENT_WAIT_SEMAPHORE,
    AGENT_WAIT_BARRIER,
    AGENT_WAIT_CONDITION = 7,
    AGENT_WAIT_JOIN,
};

struct agent_state {
    uint64_t registers[AGENT_REGISTERS];
    uint64_t known; // a bit for each register
    uint64_t thread_pointer;
    uint32_t red_zone; // how many bytes of the stack copy lie below the stack pointer
    int32_t cpu;       // or -1
};

struct agent_sample {
    uint64_t period; // ns of CPU time that it stands for
    char name[AGENT_NAME_BYTES];
};

struct agent_release {
    uint64_t time; // 0 for none
    uint64_t call; // its return address
    uint32_t tid, wakes_all;
};

// `state` is the caller's at the lock call, so its instruction pointer is a return address.
struct agent_wait {
    uint64_t lock;
    uint64_t began;       // the whole wait; with the tid, the same in all its slices
    uint64_t slice_start; // TSTAMP. EVT_TIME is time - slice_start, WAIT_TIME is time - began
    uint32_t kind;        // enum wait_kind
    uint32_t period;      // PERIOD: above 1 when short waits are being sampled
    struct agent_release release; // the last of the lock's during the wait
};

struct agent_task {
    uint32_t parent_pid, parent_tid;
    uint64_t stack_low, stack_high; // 0 when unknown
    uint64_t channel_address;       // for the link
    char name[AGENT_NAME_BYTES];
};

struct agent_mapping {
    uint64_t start, end, offset, device, inode;
    bool executable, shared;
};

struct agent_message {
    uint32_t size; // of all of it, `data` included; a multiple of 8
    uint32_t kind; // enum agent_message_kind
    uint32_t pid, tid;
    uint64_t time;
    uint64_t data_size;
    union {
        struct agent_sample sample;
        struct agent_wait wait;
        struct agent_task task;
        struct agent_mapping mapping;
    };
    struct agent_state state;
    uint8_t data[];
};
