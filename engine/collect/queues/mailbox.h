// Hands runs from one thread to another, and keeps count of their bytes so that the sender can stay
// within a bound.
#pragma once

#include "base/error.h"
#include "collect/queues/runs.h"

#include <pthread.h>
#include <stdbool.h>

struct mailbox {
    int bell; // readable once it has been rung
    size_t limit;
    pthread_mutex_t lock; // guards the rest
    ARRAY(struct run) runs;
    size_t queued_bytes, taken_bytes;
    uint64_t horizon;
};

// It must be deinitialised after a failure too.
MUST_CHECK struct error *mailbox_init(struct mailbox *mailbox, size_t limit);
void mailbox_deinit(struct mailbox *mailbox);

// What one mailbox_take took counts against the bound until the next.
size_t mailbox_room(struct mailbox *mailbox);
// Takes the run's bytes and leaves it empty.
void mailbox_post(struct mailbox *mailbox, struct run *run);
// Says that all entries up to `horizon` have been posted, and wakes the receiver.
void mailbox_ring(struct mailbox *mailbox, uint64_t horizon);
// Moves the runs into `merge`, and returns the last horizon. Never blocks.
uint64_t mailbox_take(struct mailbox *mailbox, struct merge *merge);
