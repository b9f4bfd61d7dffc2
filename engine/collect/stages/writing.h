// The last stage of a recording. It runs the namer, answers its questions about the live program,
// and polls threads for it. For one thread at a time. Times are TSTAMPs.
#pragma once

#include "collect/agent_link/link.h"
#include "collect/states/polling.h"

struct writing_options {
    struct writer *writer;    // borrowed
    struct agent_link *agent; // borrowed, or NULL
    struct spender *polling;  // borrowed
    uint64_t start;           // the monotonic time of TSTAMP 0
    enum state_source states;
    bool samples_storms; // else the threads are polled while one lasts
    bool samples_by_signal;
    bool lacks_kernel; // perf events sample user mode alone
    bool agent_traces_waits, agent_follows_heap, paused;
};

struct writing {
    struct writing_options options;
    struct namer namer;
    struct poller poller; // zeroed without thread states
    struct pages *pages;
    struct agent_block block; // the last that was found
};

struct writing *writing_create(const struct writing_options *options);
void writing_destroy(struct writing *writing); // accepts NULL

// Reads a process that was running before the recording began.
void writing_adopt(struct writing *writing, uint32_t pid);
// Handles the entries up to `horizon`, and adds what it then sees in /proc.
void writing_advance(struct writing *writing, struct merge *merge, uint64_t horizon);
// Before a commit: writes what is long overdue, and frees what has ended.
void writing_settle(struct writing *writing, uint64_t horizon);
// Handles all the entries, and ends the intervals that are open.
void writing_finish(struct writing *writing, struct merge *merge, uint64_t end);
