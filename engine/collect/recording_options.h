// What the user asks of a recording.
#pragma once

#include "collect/agent_link/link.h"

enum {
    DEFAULT_OVERHEAD_PERCENT = 5
};

enum sample_source {
    SOURCE_AUTO,
    SOURCE_HARDWARE,
    SOURCE_CLOCK,
    SOURCE_SIGNAL,
};

extern const char *const source_names[]; // ends with NULL

struct recording_options { // all borrowed
    char *const *command;  // or NULL
    uint32_t pid;          // or 0
    bool all_processes;
    bool as_root, no_follow;
    bool per_thread; // even where events on CPUs are permitted

    const char *output; // a pattern, or NULL for run.N.mobj
    bool force, archive;

    enum sample_source source;
    uint64_t rate;
    double overhead; // the budget, as a part of the program's CPU time; 0 for the default
    const char *events, *counters; // or NULL
    uint64_t min_latency;
    bool no_states, no_breakpoints, heap;
    bool yields; // names samples in the time that the program leaves, while it can
    enum sync_mode sync;
    uint64_t sync_threshold;

    uint64_t delay, duration, keep_last; // ns, or 0
    bool paused;
    int toggle_signal; // or 0

    void (*tell)(const char *line); // what the user should hear at once
};
