// Hands entries to the locating threads, each of which has its own share of the program's threads.
// As they or the namer fall behind, it asks for samples to be thinned; what still does not fit is
// dropped and counted. For one thread.
#pragma once

#include "collect/queues/mailbox.h"

enum {
    LANE_LIMIT = MAILBOX_SENDER_LIMIT
};

struct dispatcher { // set the first three, and zero the rest
    struct mailbox *lanes;
    size_t lane_count;
    struct pool *pool;

    struct run runs[LANE_LIMIT];
    bool has_thinned;
    size_t unrung; // bytes that the lanes have not been woken for
    uint64_t dropped, draws;
};

void dispatcher_deinit(struct dispatcher *dispatcher);

// One sample in so many is kept, by how far behind the other threads are.
uint64_t dispatcher_thinning(const struct dispatcher *dispatcher);
// For a sample: 0 to leave it out, or else how many it stands for.
uint64_t dispatcher_draw(struct dispatcher *dispatcher);

// Room for the payload of an entry about one thread, or NULL when it has been dropped.
void *dispatch_for_thread(struct dispatcher *dispatcher, uint32_t tid, enum entry_kind kind,
                          uint64_t time, size_t size);
// For a change that every lane must follow. It may use room that samples may not.
void dispatch_to_all(struct dispatcher *dispatcher, enum entry_kind kind, uint64_t time,
                     const void *payload, size_t size);
// For the namer. It is never dropped.
void dispatch_number(struct dispatcher *dispatcher, enum entry_kind kind, uint64_t time,
                     uint64_t number);

// Sends what has been dispatched, reports what was dropped, and wakes the lanes, for the entries up
// to `horizon`.
void dispatcher_ring(struct dispatcher *dispatcher, uint64_t horizon);
