// The messages of one drain, copied out of the program's reach.
#pragma once

#include "collect/agent_link/link.h"

struct batch {
    number_list words;
    ARRAY(struct batch_entry {
        uint64_t time;
        size_t offset;
    })
    entries;
};

// Room for a message of `size` bytes. It moves, like any other, at the next addition.
struct agent_message *batch_reserve(struct batch *batch, uint64_t time, size_t size);
// Copies the message and its data.
struct agent_message *batch_add(struct batch *batch, const struct agent_message *message,
                                const void *data);
// Hands the messages over by rising time, and empties the batch.
void batch_deliver(struct batch *batch, agent_sink *sink, void *context);
void batch_deinit(struct batch *batch);
