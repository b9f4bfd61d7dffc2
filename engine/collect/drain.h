// A thread that does nothing but empty the rings, so that slow work on the samples, such as loading
// DWARF, loses none. What waits to be taken is bounded: past the bound, records are counted and
// dropped, those that describe processes and mappings last.
#pragma once

#include "base/error.h"
#include "collect/merge.h"
#include "collect/ring.h"
#include "perf/record.h"

struct drain_options {
    struct ring *rings; // borrowed; the drain's alone until it is stopped
    size_t ring_count;
    size_t backlog_limit;       // bytes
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
// Makes a last pass and ends the thread. drain_take still works.
void drain_stop(struct drain *drain);
void drain_destroy(struct drain *drain); // accepts NULL

// Readable after a pass, once an interval.
int drain_descriptor(const struct drain *drain);
// Moves the records into `merge`, and returns the time at which the last pass began. What one call
// takes counts against the bound until the next.
uint64_t drain_take(struct drain *drain, struct merge *merge);
