// The first stage of a recording: a thread that empties the rings and the agent's channel, so that
// no slow work on the samples loses any. It leaves out other processes' records unread, and it
// reviews the budget.
#pragma once

#include "collect/agent_link/link.h"
#include "collect/pacing/pacer.h"
#include "collect/queues/dispatch.h"
#include "collect/stages/family.h"

// An ENTRY_PERF.
struct drained_record {
    const struct source *source;
    uint64_t period; // of a sample: what it stands for
    struct perf_event_header header[];
};

struct drain_options { // all borrowed, and the drain's alone until it is stopped
    // These four are NULL for the signal source.
    struct rings *rings;
    struct sources *sources;
    struct pacer *pacer;
    struct family *family;
    struct agent_link *agent; // or NULL
    struct budget *budget;
    struct dispatcher *dispatcher;
    uint64_t interval; // ns between passes, unless a ring fills sooner
    // Where permitted, it runs before any ordinary thread, so that none lets a ring overflow.
    bool is_urgent;
};

struct drain;

MUST_CHECK struct error *drain_start(const struct drain_options *options, struct drain **out);
// Makes a last pass, whose horizon is UINT64_MAX, and ends the thread. Accepts NULL.
void drain_destroy(struct drain *drain);
