// Reads the agent's messages.
#pragma once

#include "agent/message.h"
#include "locate/locator.h"

// Whether it tells of a task or a mapping, so that losing it would misname later samples.
bool agent_message_is_change(const struct agent_message *message);

// `start` is the monotonic time of TSTAMP 0.
void locate_agent_message(struct locator *locator, const struct agent_message *message,
                          uint64_t start);
