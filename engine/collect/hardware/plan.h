// Plans the perf events to open beside the clock: precise memory sampling (Intel PEBS, AMD IBS),
// events named by the user, and counters. Each attr is tried on this process, and cut down until
// the kernel takes it, before it enters the plan. The recorder opens the plan and owns the rings.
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
    // The rest is for this module alone.
    struct sample_meaning meaning;
    bool is_counter, has_latency, keeps_only_accesses, drops_kernel;
    uint64_t min_latency;
};

typedef ARRAY(struct planned_event) planned_events;

struct hardware_plan {
    planned_events events;
    // Memory samples come from the plan, so the clock's must leave ACCESS and VADDR unknown.
    bool supplies_memory;
    const char *mem_unit; // FACT_MEM_UNIT, when it does
    string_list notes;    // to tell the user: what was dropped, and why
};

// On failure too, the plan must be deinitialised.
MUST_CHECK struct error *hardware_plan_init(struct hardware_plan *plan,
                                            const struct hardware_request *request);
void hardware_plan_deinit(struct hardware_plan *plan);

// Adds the plan's counters to the catalog, and their ids to the meanings. Call it before the first
// planned_event_convert.
void hardware_plan_register(struct hardware_plan *plan, struct catalog *catalog);

// As sample_to_event. False for a sample to drop: IBS also tags what neither loads nor stores.
bool planned_event_convert(const struct planned_event *planned, const struct perf_record *record,
                           struct event *event);

// For `mobj doctor`: whether precise memory sampling works here. The caller frees the line that
// says with what, or why not.
bool hardware_describe(const struct hardware_host *host, char **line);
