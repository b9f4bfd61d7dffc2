// What passes from each stage of a recording to the next.
//
// The drain (drain.h) empties the rings. The locator (locator.h) does what must be done while the
// program still looks as it did: it derives addresses and finds their pages. The collector
// (collector.h) names and writes, which may take long. Each has its own thread.
#pragma once

#include "isa/isa.h"
#include "program/stack/stack.h"

enum entry_kind {
    // To the locator.
    ENTRY_PERF,       // a perf record
    ENTRY_AGENT,      // struct agent_message
    ENTRY_EXEC_AHEAD, // a number: the pid of an exec that is on its way. Its own time is 0

    // To the collector.
    ENTRY_TASK,          // struct task_change
    ENTRY_MAPPING,       // struct mapping_change
    ENTRY_SAMPLE,        // struct sighting
    ENTRY_RESAMPLED,     // struct sighting: completes the sample of that thread and TSTAMP
    ENTRY_WAIT,          // struct sighting
    ENTRY_SWITCH_SAMPLE, // struct sighting, with PERIOD
    ENTRY_SWITCH,        // struct context_switch
    ENTRY_OBSERVATION,   // struct observation

    // These hold a number, and the locator passes them on.
    ENTRY_LOST,                // so many records
    ENTRY_LOST_SWITCH_SAMPLES, //
    ENTRY_THROTTLED,           // so many times
    ENTRY_STORM,               // 1 when a storm of context switches begins, 0 when it ends
    ENTRY_PAUSE,               // 1 when sampling pauses, 0 when it resumes
};

enum task_change_kind {
    TASK_FORK,
    TASK_EXEC,
    TASK_RENAME,
    TASK_EXIT,
};

struct task_change {
    enum task_change_kind kind;
    uint32_t pid, tid, parent_pid, parent_tid;
    uint64_t stack_low, stack_high; // 0 when unknown
    char name[16];
};

struct mapping_change {
    uint32_t pid;
    struct mapping_report report; // without its path
    char path[];
};

struct context_switch {
    uint32_t pid, tid, cpu;
    bool is_out, is_preemption;
};

// A thread at one moment.
struct sighting {
    uint32_t pid, tid;
    struct event event;       // all but its ids in the catalog
    struct isa_access access; // zeroed unless the address was derived
    bool is_incomplete;       // an ENTRY_RESAMPLED will follow
    uint64_t thread_pointer;
    uint64_t registers[ISA_REGISTERS], known;
    size_t chain_length, stack_size;
    uint64_t words[]; // the call chain, and then the stack
};

// Both the locator and the collector follow the program, each in a tracker of its own.
void task_change_apply(const struct task_change *change, struct program *program, uint64_t tstamp);
void mapping_change_apply(const struct mapping_change *change, struct program *program,
                          uint64_t tstamp);
struct stack_sample sighting_stack(const struct sighting *sighting);
