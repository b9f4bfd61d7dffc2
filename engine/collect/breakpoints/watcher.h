// Finds the writers that no sample sees. The words of hot cache lines are watched in the other
// busy threads, a few at a time and each for a moment, and every hit becomes a KIND_WATCH event.
// The gaps between hits tell how many writes each stands for.
#pragma once

#include "collect/breakpoints/registers.h"
#include "collect/budget.h"
#include "locate/locator.h"

struct watcher;

// It borrows both.
struct watcher *watcher_create(struct spender *spender, struct debug_registers *registers);
void watcher_destroy(struct watcher *watcher); // accepts NULL

// Shows it a located sample. Any thread may call this, and one thread the rest.
void watcher_see(struct watcher *watcher, const struct locator *locator,
                 const struct sighting *sample);
// For when a process's address space ends.
void watcher_forget(struct watcher *watcher, uint32_t pid);
// Takes a turn if one is due, which blocks for a millisecond or two, and passes the hits to the
// locator's sink. `start` is the monotonic time of TSTAMP 0.
void watcher_poll(struct watcher *watcher, const struct locator *locator, uint64_t start);
// Why lines that were worth watching went unwatched, as a sentence; or NULL.
const char *watcher_obstacle(const struct watcher *watcher);
