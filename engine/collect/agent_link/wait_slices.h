// Cuts waits into slices, both those that have ended and those still on the board, and sets how
// thinly the agents sample short ones.
#pragma once

#include "collect/agent_link/link_state.h"

uint64_t calibrate_wait_threshold(void);
// The waits of a crowd must not push samples out of the recorder's queues. So before a drain reads
// the lanes it says how much they hold, and then asks about each message, whose weight may be
// raised.
void expect_bytes(struct agent_link *link, size_t bytes);
bool admit_message(struct agent_link *link, struct agent_message *head);

// These add to the link's `outgoing`.
void pass_release(struct agent_link *link, const struct agent_message *message);
void slice_ended_wait(struct agent_link *link, const struct agent_message *message);
// `now` must have been read before the lanes were.
void slice_open_waits(struct agent_link *link, uint64_t now, bool last);
void drop_waits_before_exec(struct agent_link *link, const struct agent_message *exec);
