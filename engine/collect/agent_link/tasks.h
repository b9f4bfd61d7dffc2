// For the signal source, makes up for the records that perf would give: threads' names and ends,
// and mappings.
//
// Mappings come from snapshots of /proc/PID/maps: the agent's own at exec, dlclose and exit, and
// the link's after a process has been sampled. What is new in a snapshot is dated just before the
// first sample since the last one.
#pragma once

#include "collect/agent_link/link_state.h"

// These add to the link's `outgoing`.
void follow_message(struct agent_link *link, const struct agent_message *message);
void follow_processes(struct agent_link *link, uint64_t now, bool last);

void forget_processes(struct agent_link *link);
