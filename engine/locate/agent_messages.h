// Reads the agent's messages.
#pragma once

#include "agent/message.h"
#include "locate/locator.h"

// `start` is the monotonic time of TSTAMP 0.
void locate_agent_message(struct locator *locator, const struct agent_message *message,
                          uint64_t start);
