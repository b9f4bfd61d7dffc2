// The last step before the writer. It sees every event, and adds what only several of them show
// together: each wait's holder, each wake-up's wait, blame, and how many threads ran at a time.
// docs/waiting.md has the method. A zeroed one is ready.
#pragma once

#include "locate/causes/blame.h"
#include "locate/causes/threads_running.h"

struct causes {
    struct history history;
    struct blame blame;
    struct threads_running running;
    struct map unmatched; // woken thread -> its KIND_WAKE event, until the sleep is written
    // For the caller to set; 0 counts as 1. While switches are recorded only in windows, a wake-up
    // stands for so many, but its sleep is then recorded with it.
    uint64_t window_weight;
    uint64_t settled_at, blamed_at;
    size_t added; // since the last round of blame
};

void causes_deinit(struct causes *causes);

// As writer_add and writer_add_interval. Events come nearly in order of their ends. A KIND_WAIT
// that comes by the second is an estimate, for the sleeps that are in lumps.
MUST_CHECK struct error *causes_add(struct causes *causes, struct writer *writer,
                                    const struct event *event);
MUST_CHECK struct error *causes_add_interval(struct causes *causes, struct writer *writer,
                                             const struct event *event, uint64_t began,
                                             uint64_t end);
// Tells of a KIND_WAKE that is not to be written, with the lock that it released.
void causes_see_release(struct causes *causes, const struct event *release);
// In a storm of switches, short intervals are written in lumps, with a borrowed stack and at no
// true time. The first tells of one such interval, and the second writes a lump. `like` is what it
// borrows from, or NULL.
void causes_see_lumped(struct causes *causes, uint64_t thread, enum event_kind kind,
                       const struct event *like, uint64_t began, uint64_t end);
MUST_CHECK struct error *causes_add_lump(struct causes *causes, struct writer *writer,
                                         const struct event *lump, uint64_t end);
// Writes what was held back and can now be told. Call it before a commit, with the time up to which
// events have come.
MUST_CHECK struct error *causes_settle(struct causes *causes, struct writer *writer, uint64_t now);
MUST_CHECK struct error *causes_finish(struct causes *causes, struct writer *writer);
