// Records a command, a running process or the whole machine into an experiment file.
// See docs/recording.md.
//
// While a recording exists it takes over the signals that would end the recorder.
#pragma once

#include "collect/recording_options.h"

struct recording_summary {
    const char *path; // valid until the recording is destroyed
    enum sample_source source;
    bool is_software; // though that is SOURCE_HARDWARE
    uint64_t duration, samples, kernel_samples, with_address, lost, throttled;
    // In ns: the CPU time that was sampled, the recorder's own, and an estimate of what sampling
    // took from the program.
    uint64_t cpu_time, recorder_cpu, sampling_cost;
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
