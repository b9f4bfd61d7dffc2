// A thread that does nothing but empty the rings, so that no slow work on the samples loses any.
// When its mailbox is full, records are counted and dropped, those of processes and mappings last.
#pragma once

#include "collect/queues/mailbox.h"
#include "collect/queues/ring.h"
#include "perf/record.h"

struct drain_options {
    struct ring *rings; // borrowed; the drain's alone until it is stopped
    size_t ring_count;
    struct mailbox *mailbox;    // borrowed; rung once an interval, or sooner as it fills
    uint64_t interval;          // ns between passes, unless a ring fills sooner
    struct perf_layout trailer; // of every record but samples
    // Both are called on the drain's thread.
    void *context;
    const struct perf_layout *(*layout_of)(void *context, uint64_t id);
    // After each pass, with the number of times that it saw a thread leave a CPU. It may append
    // about `room` bytes to `more`.
    void (*after_pass)(void *context, uint64_t switches, size_t room, struct run *more);
};

struct drain;

MUST_CHECK struct error *drain_start(const struct drain_options *options, struct drain **out);
// Makes a last pass and ends the thread. Accepts NULL.
void drain_destroy(struct drain *drain);
