// What passes from the locator to the namer, in order of time. A recording queues entries between
// its threads, and an import hands them straight on. A payload is borrowed for one call.
#pragma once

#include "isa/isa.h"
#include "program/stack/stack.h"

enum entry_kind {
    ENTRY_TASK,          // struct task_change
    ENTRY_MAPPING,       // struct mapping_change
    ENTRY_SAMPLE,        // struct sighting
    ENTRY_RESAMPLED,     // struct sighting: completes the sample of that thread and TSTAMP
    ENTRY_WAIT,          // struct sighting
    ENTRY_WAKE,          // struct sighting; see naming/wakes.h
    ENTRY_KERNEL_EVENT,  // struct sighting: a KIND_FAULT or a KIND_CONTENTION
    ENTRY_OUTER_ID,      // struct outer_id
    ENTRY_SWITCH_SAMPLE, // struct sighting, with PERIOD
    ENTRY_SWITCH,        // struct context_switch

    // These hold a uint64_t.
    ENTRY_LOST,                // so many records
    ENTRY_LOST_SWITCH_SAMPLES, //
    ENTRY_THROTTLED,           // so many times
    ENTRY_STORM,               // 1 when a storm of context switches begins, 0 when it ends
    ENTRY_SWITCH_WINDOW,       // switches are recorded, and each stands for so many; or 0
    ENTRY_CLOCK_WINDOW,        // the same for clock samples, where threads have their own clocks
    ENTRY_PAUSE,               // 1 when sampling pauses, 0 when it resumes

    // These only a recording has, and they do not reach the namer.
    ENTRY_PERF,        // struct drained_record
    ENTRY_AGENT,       // struct agent_message
    ENTRY_EXEC_AHEAD,  // a uint64_t: the pid of an exec that is on its way. Its own time is 0
    ENTRY_OBSERVATION, // struct observation
    ENTRY_KIND_COUNT
};

enum payload_form {
    PAYLOAD_NUMBER,
    PAYLOAD_PLAIN, // it points to nothing
    PAYLOAD_MAPPING,
    PAYLOAD_SIGHTING,
};

struct entry_traits {
    enum payload_form form;
    size_t plain_size;
};

extern const struct entry_traits entry_traits[ENTRY_KIND_COUNT];

// `time` is a TSTAMP.
typedef void entry_sink(void *context, enum entry_kind kind, uint64_t time, void *payload);

enum task_change_kind {
    TASK_FORK,
    TASK_EXEC,
    TASK_RENAME,
    TASK_EXIT,
    TASK_FOUND, // it was running already, so it has none of its parent's mappings
};

struct task_change {
    enum task_change_kind kind;
    uint32_t pid, tid, parent_pid, parent_tid;
    uint64_t stack_low, stack_high; // 0 when unknown
    char name[64];                  // perf makes up longer ones than the kernel's 15 bytes
};

struct mapping_change {
    uint32_t pid;
    struct mapping_report report;
};

struct context_switch {
    uint32_t pid, tid;
    uint64_t cpu; // or NO_NUMBER
    bool is_out, is_preemption;
};

// In a container, a thread has another id for the kernel's tracepoints than for all else.
struct outer_id {
    uint32_t tid, outer;
};

#define OUTER_ID (UINT64_C(1) << 32) // marks such an id as a wake-up's WAITER

struct counter_reading {
    uint64_t counter, count; // id in TABLE_COUNTERS, and what it counted since the sample before
};

// A thread at one moment.
struct sighting {
    uint32_t pid, tid;
    uint64_t time;             // a TSTAMP, also where the event has none
    struct stack_sample stack; // whose registers are those below
    size_t red_zone;           // bytes before the stack copy that may be read too
    uint64_t thread_pointer;   // or 0
    bool is_incomplete;        // an ENTRY_RESAMPLED will follow
    bool is_guests;            // a virtual machine's, which the host's mappings would misname
    const struct counter_reading *readings;
    size_t reading_count;
    struct isa_access access; // zeroed unless the address was derived
    struct event event;       // all but its ids in the catalog
    uint64_t registers[ISA_REGISTERS];
};

// Leaves it with no columns, registers or stack. It is cheaper than zeroing.
void sighting_init(struct sighting *sighting, uint32_t pid, uint32_t tid, uint64_t time);
// Sets THREAD and SPACE in the sighting's event.
struct thread *sighting_thread(struct sighting *sighting, struct program *program);

void task_change_apply(const struct task_change *change, struct program *program, uint64_t time);
