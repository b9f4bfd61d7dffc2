// What is asked of the planner (planner.h), and the perf events that it plans.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "perf/sample_event.h"
#include "store/catalog.h"

#include <sched.h>

enum hardware_wish {
    HARDWARE_NEVER,    // --source clock: only `events` and `counters`
    HARDWARE_IF_SOUND, // --source auto: after a self-check, and else a note
    HARDWARE_REQUIRED, // --source hardware: else an error
};

struct hardware_host;

struct hardware_request {
    enum hardware_wish wish;
    const char *events;   // --event, comma-separated, in place of the CPU's own; or NULL
    const char *counters; // --counters, comma-separated; or NULL
    uint64_t min_latency; // cycles; 0 for the default
    uint64_t rate;        // Hz
    // What all the recorder's events share: the clock, inherit, disabled, enable_on_exec,
    // exclude_kernel, sample_id_all, and the sample fields for identity and stacks. Its type,
    // config, period and requests for side records (mmap, comm, task, switches) are not copied.
    struct perf_event_attr base;
    const struct hardware_host *host; // NULL for this machine
};

struct planned_event {
    char *name, *metric;
    struct perf_event_attr attr;
    cpu_set_t cpus; // open it on these alone
    bool
        joins_previous; // open it in the previous event's group, with that group's first descriptor
    bool is_silent;     // it only leads a group, and writes no samples
    // The kernel cannot tie it to a process (IBS before Linux 6.2): open it once for each CPU with
    // pid -1, enable it by hand, and drop the samples of processes that are not being followed.
    bool is_cpu_wide;
    // A counter of time or of instructions, which no one access causes. Its samples get their data
    // addresses as the clock's do, so that `cpi` works by data objects.
    bool derives_address;
    bool is_spe; // its samples come as packets: see queues/spe_ring.h
    // The rest is for this module alone.
    struct sample_meaning meaning;
    bool is_counter, has_latency, keeps_only_accesses, drops_kernel;
    uint64_t min_latency;
};

typedef ARRAY(struct planned_event) planned_events;

struct hardware_plan {
    planned_events events;
    bool supplies_memory; // it has samples of memory accesses
    // FACT_MEM_UNIT when those count in `mem`, as the events that the user names do. NULL when the
    // clock's time does.
    bool is_software; // the kernel makes them: they are page faults or a watchpoint's hits
    const char *mem_unit;
    bool has_latency;
    string_list notes; // to tell the user: what was dropped, and why
};
