// The last stage of a recording: names what the locator passes on, follows thread states, and
// writes the events. Its parts are samples.c, sleeps.c and states*.c. For one thread at a time.
#pragma once

#include "base/map.h"
#include "collect/agent_link/link.h"
#include "collect/merge.h"
#include "program/data/data.h"
#include "store/writer.h"

enum state_source {
    STATES_NONE,
    STATES_POLLED,   // /proc alone
    STATES_SWITCHED, // switch records give the intervals, and /proc what some of them wait for
    STATES_SAMPLED,  // switch records, and switch samples with registers and stacks
};

struct collector_options {
    struct writer *writer;    // borrowed
    struct agent_link *agent; // borrowed, or NULL
    uint64_t start;           // the monotonic time of TSTAMP 0
    enum state_source states;
    bool samples_storms; // else the threads are polled while one lasts
    bool agent_traces_waits, agent_follows_heap, paused;
};

struct collector_totals {
    uint64_t samples, kernel_samples, with_address, cpu_time;
    uint64_t lost, throttled, lost_switch_samples;
    uint64_t refused_polls; // /proc would not say what a thread waits for
};

struct collector {
    struct collector_options options;
    struct catalog *catalog;
    struct program *program;
    struct pages *pages;
    struct states *states;     // or NULL
    struct map futex_kinds;    // (space, address) -> the wait_kind that a stack has shown
    struct map lock_calls;     // a wait's stack -> what end_stack_at_lock_call made of it
    struct map awaited_stacks; // (tid, TSTAMP) -> the stack of a sample that is being resampled
    struct collector_totals totals;
    struct error *failure; // the first of the writer's
};

struct collector *collector_create(const struct collector_options *options);
void collector_destroy(struct collector *collector); // accepts NULL

// Reads a process that was running before the recording began.
void collector_adopt(struct collector *collector, uint32_t pid);
// Handles the entries up to `horizon`, a monotonic time, and adds what it then sees in /proc.
void collector_advance(struct collector *collector, struct merge *merge, uint64_t horizon);
// Before a commit: writes what is long overdue, and frees what has ended.
void collector_settle(struct collector *collector, uint64_t horizon);
// Handles all the entries, and ends the intervals that are open.
void collector_finish(struct collector *collector, struct merge *merge, uint64_t end);

// For the parts.

static inline uint64_t collector_tstamp(const struct collector *collector, uint64_t time) {
    return time > collector->options.start ? time - collector->options.start : 0;
}

void collector_write(struct collector *collector, const struct event *event);
void collector_write_interval(struct collector *collector, const struct event *event,
                              uint64_t began, uint64_t end);
// As thread_name_data, with the heap block that the agent knows. `clues` may be NULL.
void collector_name_data(struct collector *collector, struct thread *thread,
                         const struct data_clues *clues, struct event *event);

// Starts an event from a sighting, and returns its thread.
struct thread *collector_thread(struct collector *collector, const struct sighting *sighting,
                                struct event *event);
void collector_change_task(struct collector *collector, const struct task_change *change,
                           uint64_t tstamp);
