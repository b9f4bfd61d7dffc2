// Hands runs from some threads to another.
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
    size_t senders;
    pthread_mutex_t lock; // guards the rest
    stretch_list posted;
    uint64_t horizons[MAILBOX_SENDER_LIMIT], horizon; // each sender's, and the least
};

// It must be deinitialised after a failure too.
MUST_CHECK struct error *mailbox_init(struct mailbox *mailbox, size_t senders);
void mailbox_deinit(struct mailbox *mailbox);

// Takes the run's entries and leaves it empty.
void mailbox_post(struct mailbox *mailbox, struct run *run);
// Says that a sender has posted all its entries up to `horizon`. The receiver wakes when every
// sender has got further.
void mailbox_ring(struct mailbox *mailbox, size_t sender, uint64_t horizon);
// Waits for the bell, moves the runs into `merge`, and returns the horizon.
uint64_t mailbox_take(struct mailbox *mailbox, struct merge *merge);
