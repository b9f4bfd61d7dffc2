// Runs one command again and again, each time alike: in a session of its own, with the same input,
// and with its output kept apart from mobj's.
//
// While a runner exists it takes over the signals that would end mobj. One that comes ends the run
// in progress with an error.
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <regex.h>
#include <signal.h>
#include <stdbool.h>

struct runner_options {   // all borrowed
    char *const *command; // {n} in a word stands for the number of CPUs
    const char *work;     // a pattern for the rate that the command prints; or NULL
    // Called before each run, with what it is, and how many are done of how many in all.
    void (*progress)(const char *run, size_t done, size_t planned);
};

struct runner {
    struct runner_options options;
    regex_t work;
    sigset_t mask_before;
    int signals;
    int interruption; // the signal that came, or 0
    size_t done, planned;
};

struct run_request {
    const char *title;        // such as "on 2 CPUs"
    size_t cpus;              // 0 for all
    char *const *environment; // NAME=VALUE entries to add; ends with NULL; may be NULL
    const char *experiment;   // to record into; or NULL
    bool heap;
    uint64_t limit; // ns after which the command is ended; or 0
    // Called often with the processes of the command. It takes time, so not for a timed run.
    void (*inspect)(void *context, const number_list *pids);
    void *context;
};

struct timing {
    uint64_t wall, cpu, kernel; // ns; `cpu` includes `kernel`
    double rate;                // as the command printed it; 0 without --work
    bool was_ended;             // at its limit
};

typedef ARRAY(struct timing) timing_list;

// Without a rate, a run is one unit of work.
static inline double work_of(const struct timing *timing) {
    return timing->rate > 0 ? timing->rate * (double)timing->wall / 1e9 : 1;
}

static inline double wall_per_work(const struct timing *timing) {
    return (double)max_u64(timing->wall, 1) / work_of(timing);
}

static inline double cpu_per_work(const struct timing *timing) {
    return (double)max_u64(timing->cpu, 1) / work_of(timing);
}

// The place of the run with the median of a cost.
size_t typical_run(const timing_list *runs, double (*cost)(const struct timing *));

// Deinitialise it only after a success.
MUST_CHECK struct error *runner_init(struct runner *runner, const struct runner_options *options);
// Signals have their usual effect again.
void runner_deinit(struct runner *runner);

// Fails, with the end of the command's output, when the command does.
MUST_CHECK struct error *runner_run(struct runner *runner, const struct run_request *request,
                                    struct timing *timing);
