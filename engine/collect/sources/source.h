// A source is one perf event of a recording, opened on every CPU. A new one is a file that defines
// its source_type, and a row in table.h.
#pragma once

#include "base/map.h"
#include "collect/hardware/plan.h"
#include "collect/sources/rings.h"
#include "locate/locator.h"

struct source_wishes {
    uint64_t rate;
    uint64_t interrupt_cost; // ns
    uint64_t timer_cost;     // ns, each time that a thread with a clock of its own gets a CPU
    bool kernel;             // sample kernel mode too
    bool switches;           // records of context switches
    bool switch_samples;     // and samples of them, with registers and stacks
    // Events belong to CPUs, not to threads. Those cost nothing when a thread starts or switches,
    // and take no notice of its age. They see other processes too, which the drain leaves out.
    bool per_cpu;
    bool follow; // child processes
    bool all_processes;
    bool starts_at_exec; // the target is a child that has yet to exec
    bool paused;
    bool clock_is_outside_mem;
};

// How a source keeps within its share of the budget.
enum pacing {
    PACING_NONE,    // it has a rate of its own
    PACING_PERIOD,  // one event in N is sampled; for events on threads, this means windows
    PACING_WINDOWS, // it is on for one window of time in N
};

struct source;

struct source_sample {
    const struct source *source;
    const struct perf_record *record;
    uint64_t period; // what it stands for, with all thinning counted in
};

struct source_type {
    const char *name; // for messages: "the perf event for NAME"
    // Completes `attr`, which starts as source_base gives it. False leaves the source out.
    bool (*prepare)(const struct source_wishes *wishes, struct source *source);
    // Fills in a sighting that has its thread, time and stack, and locates it. It runs on any of
    // the locating threads. NULL for a source without samples.
    void (*take)(struct locator *locator, const struct source_sample *sample,
                 struct sighting *sighting);
    enum ring_use ring;
    enum pacing pacing;
    uint64_t program_cost, recorder_cost; // ns for each record, in a virtual machine
    double share;                         // of the budget; one without is paced by the overdraft
    bool interrupts;                      // and each costs a timer's interrupt besides
    bool is_never_paused;
    bool is_opened_on_demand; // by sampler_reopen
    bool is_optional;         // the recording goes on when the kernel refuses it
    bool goes_with_switches;  // it is on only while context switches are recorded
};

struct source {
    const struct source_type *type;
    const struct source_wishes *wishes;
    struct perf_event_attr attr;
    struct perf_layout layout;
    struct sample_meaning meaning;
    const struct planned_event *planned; // or NULL
    const char *filter;    // for a tracepoint, to spare samples that take() would drop
    void *details;         // for the type's own use; passed to free()
    uint64_t round_period; // what a sample counts as, if not the period in `attr`
    bool is_per_cpu, is_enabled;
    ARRAY(int) descriptors;
    number_list ids, closed_ids; // of those, and of the ones before, whose records may yet come
};

struct sources { // a zeroed one is empty
    ARRAY(struct source) list;
    struct map by_id; // of each descriptor -> its source
};

void sources_deinit(struct sources *sources);
struct source *sources_find(const struct sources *sources, const struct source_type *type);
struct source *sources_find_id(const struct sources *sources, uint64_t id); // both may give NULL

// A disabled software event that samples identity, registers and stacks.
struct perf_event_attr source_base(const struct source_wishes *wishes, bool per_cpu);
// The layout of every record but samples.
struct perf_layout source_trailer(void);

// What one record takes from the thread that causes it, in ns.
uint64_t source_program_cost(const struct source *source);

void source_close(struct source *source);
void source_set_enabled(struct source *source, bool enabled);
// For a source that belongs to CPUs: an inherited event keeps the period that it was born with.
void source_set_period(const struct source *source, uint64_t period);

// As sample_to_event, with the sample's PERIOD.
void source_sample_to_event(const struct source_sample *sample, struct event *event);
