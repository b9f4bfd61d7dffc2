// Hands runs from one thread to another, and keeps count of their bytes so that the sender can stay
// within a bound.
#pragma once

#include "base/error.h"
#include "collect/queues/runs.h"

#include <pthread.h>
#include <stdbool.h>

enum {
    MAILBOX_SENDER_LIMIT = 16
};

struct mailbox {
    int bell; // readable once it has been rung
    size_t limit, senders;
    pthread_mutex_t lock; // guards the rest
    ARRAY(struct run) runs;
    size_t queued_bytes, taken_bytes;
    uint64_t horizons[MAILBOX_SENDER_LIMIT], horizon; // each sender's, and the least
};

// It must be deinitialised after a failure too.
MUST_CHECK struct error *mailbox_init(struct mailbox *mailbox, size_t limit, size_t senders);
void mailbox_deinit(struct mailbox *mailbox);

// What one mailbox_take took counts against the bound until the next.
size_t mailbox_room(struct mailbox *mailbox);
// Takes the run's bytes and leaves it empty.
void mailbox_post(struct mailbox *mailbox, struct run *run);
// Says that a sender has posted all its entries up to `horizon`. The receiver wakes when every
// sender has got further.
void mailbox_ring(struct mailbox *mailbox, size_t sender, uint64_t horizon);
// Waits for the bell, moves the runs into `merge`, and returns the horizon.
uint64_t mailbox_take(struct mailbox *mailbox, struct merge *merge);
