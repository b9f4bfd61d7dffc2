// The stage of a recording that cannot wait. It runs a locator over what the drain hands it, and
// finds each address's page while the process lives and its pages are where they were. It follows
// the program in a tracker of its own, as it runs ahead of the namer. For one thread.
#pragma once

#include "collect/breakpoints/watcher.h"
#include "collect/budget.h"
#include "collect/queues/mailbox.h"

struct locating_options {
    struct mailbox *namer;             // borrowed
    size_t lane;                       // its number, as a sender
    struct spender *breakpoints;       // NULL where none may be set
    uint64_t start;                    // the monotonic time of TSTAMP 0
    struct pool *pool;                 // borrowed
    struct debug_registers *registers; // with `breakpoints`
    struct watcher *watcher; // the same. Every lane shows it samples, and the first drives it
};

struct locating;

struct locating *locating_create(const struct locating_options *options);
void locating_destroy(struct locating *locating); // accepts NULL

// Reads a process that was running before the recording began.
void locating_adopt(struct locating *locating, uint32_t pid);
// Handles the entries up to `horizon`, a monotonic time; with UINT64_MAX, also completes the
// samples that wait for a breakpoint.
void locating_advance(struct locating *locating, struct merge *merge, uint64_t horizon);
