// The threads of a recording, and the bounded queues between them:
//
//     rings, agent -> drain -> locating (one lane or more) -> writing -> the file
#pragma once

#include "collect/sources/sampler.h"
#include "collect/stages/drain.h"
#include "collect/stages/locating.h"
#include "collect/stages/writing.h"

struct pipeline_options {    // all borrowed
    struct sampler *sampler; // NULL for the signal source
    struct family *family;
    struct writing_options writing; // but for `polling`, and what the sampler tells
    double overhead;                // the budget, as a part of the program's CPU time
    // Called on the writing thread before each commit, with the TSTAMP that has been reached.
    struct error *(*before_commit)(void *context, uint64_t horizon);
    void *context;
    bool no_breakpoints, yields; // as a recording's options
};

struct lane {
    struct mailbox *mailbox;
    struct locating *locating;
    pthread_t thread;
    bool runs;
};

struct pipeline {
    struct pipeline_options options;
    struct budget budget;
    struct spender *breakpoints; // NULL without perf events
    struct pacer *pacer;         // the same
    struct pool pool;
    struct spender *watchpoints; // the same
    struct debug_registers registers;
    struct watcher *watcher; // or NULL
    struct dispatcher dispatcher;
    struct drain *drain;
    struct mailbox to_locate[LANE_LIMIT], to_write;
    struct lane lanes[LANE_LIMIT];

    struct writing *writing; // with the writer and `failure`, its thread's while that runs
    struct merge written_merge;
    pthread_t writing_thread;
    bool writing_runs;
    struct error *failure;
    atomic_bool has_failed;
};

MUST_CHECK struct error *pipeline_create(const struct pipeline_options *options,
                                         struct pipeline **out);
void pipeline_destroy(struct pipeline *pipeline); // accepts NULL
DEFINE_CLEANUP(pipeline)

// Enables the sources, and reads the processes that were running already.
MUST_CHECK struct error *pipeline_start(struct pipeline *pipeline, const number_list *adopted);
// Until this is called nothing is committed, so the file may still be discarded.
MUST_CHECK struct error *pipeline_start_writing(struct pipeline *pipeline);
void pipeline_pause(struct pipeline *pipeline, bool paused);
// Stops the sources, and handles what they left. `end` is a TSTAMP. The caller finishes the file.
MUST_CHECK struct error *pipeline_finish(struct pipeline *pipeline, uint64_t end);
