// The perf events of a recording: which to open, on which threads, and when they are enabled.
#pragma once

#include "collect/hardware/planner.h"
#include "collect/queues/runs.h"
#include "collect/sources/rings.h"

struct sampler_wishes {
    uint64_t rate;
    bool kernel;         // sample kernel mode too
    bool switches;       // records of context switches
    bool switch_samples; // and samples of them, with registers and stacks
    bool storm_samples;  // in a storm, some of those, which needs the right to sample all CPUs
    bool follow;         // child processes
    bool all_processes;
    bool starts_at_exec; // the target is a child that has yet to exec
    bool paused;
};

enum event_role {
    ROLE_SIDE_RECORDS, // processes and mappings; never paused
    ROLE_CLOCK,        // also carries the switch records
    ROLE_SWITCH,       // samples every switch, but is off in a storm
    // Samples some switches in a storm. It counts those of the whole CPU, because an inherited
    // event counts for each thread apart, and so would miss the threads that switch only a few
    // times.
    ROLE_STORM,
    ROLE_PLANNED,
};

struct open_event {
    enum event_role role;
    struct perf_event_attr attr;
    struct perf_layout layout;
    const struct planned_event *planned; // for ROLE_PLANNED
    ARRAY(int) descriptors;
};

static inline bool samples_switches(const struct open_event *event) {
    return event->role == ROLE_SWITCH || event->role == ROLE_STORM;
}

// Such an event also samples processes that are not being followed.
static inline bool is_cpu_wide(const struct open_event *event) {
    return event->role == ROLE_STORM || (event->planned && event->planned->is_cpu_wide);
}

struct sampler;

// What all of a recording's samples share, for a hardware plan.
struct perf_event_attr sampler_base(const struct sampler_wishes *wishes);

// Maps the rings. The plan is borrowed.
MUST_CHECK struct error *sampler_create(const struct sampler_wishes *wishes,
                                        const struct hardware_plan *plan, struct sampler **out);
void sampler_destroy(struct sampler *sampler); // accepts NULL
struct rings *sampler_rings(struct sampler *sampler);

// Opens the events on a thread and those that it starts later, or with -1 on every process. A
// thread that has gone is passed over. All calls come before any of those below.
MUST_CHECK struct error *sampler_attach(struct sampler *sampler, int tid);
// Enables what no exec will.
void sampler_start(struct sampler *sampler);

// These may be called from two threads.
void sampler_pause(struct sampler *sampler, bool paused);
void sampler_stop(struct sampler *sampler);
// Counts switches, and appends ENTRY_STORM when a storm begins or ends.
void sampler_govern(struct sampler *sampler, uint64_t switches, struct run *notices);
const struct open_event *sampler_find(const struct sampler *sampler, uint64_t id); // or NULL
// The layout of every record but samples.
struct perf_layout sampler_trailer(void);
