// Records a command, a running process or the whole machine into an experiment file.
// See docs/recording.md.
//
// While a recording exists it takes over the signals that would end the recorder.
#pragma once

#include "collect/agent_link/link.h"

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

    const char *output; // a pattern, or NULL for run.N.mobj
    bool force, archive;

    enum sample_source source;
    uint64_t rate;
    const char *events, *counters; // or NULL
    uint64_t min_latency;
    bool no_states, heap;
    enum sync_mode sync;
    uint64_t sync_threshold;

    uint64_t delay, duration, keep_last; // ns, or 0
    bool paused;
    int toggle_signal; // or 0

    void (*tell)(const char *line); // what the user should hear at once
};

struct recording_summary {
    const char *path; // valid until the recording is destroyed
    enum sample_source source;
    uint64_t duration, samples, kernel_samples, with_address, lost, throttled;
    bool command_runs; // the recording ended first
    int fatal_signal;  // that ended the command, or 0
};

struct recording;

// On failure the command has not run, and there is no file. Call it while mobj has one thread.
MUST_CHECK struct error *recording_start(const struct recording_options *options,
                                         struct recording **out);
// Records until the target ends, the time is up or a signal says so, and completes the file.
MUST_CHECK struct error *recording_run(struct recording *recording,
                                       struct recording_summary *summary);
// Waits for the command, and returns its exit status as a shell gives it; 0 without a command.
int recording_wait(struct recording *recording);
void recording_destroy(struct recording *recording);
DEFINE_CLEANUP(recording)
