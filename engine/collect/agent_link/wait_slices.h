// Cuts waits into slices, both those that have ended and those still on the board, and sets how
// thinly the agents sample short ones.
#pragma once

#include "collect/agent_link/link_state.h"

uint64_t calibrate_wait_threshold(void);

// These add to the link's `outgoing`.
void pass_release(struct agent_link *link, const struct agent_message *message);
void slice_ended_wait(struct agent_link *link, const struct agent_message *message);
// `now` must have been read before the lanes were.
void slice_open_waits(struct agent_link *link, uint64_t now, bool last);
void drop_waits_before_exec(struct agent_link *link, const struct agent_message *exec);
