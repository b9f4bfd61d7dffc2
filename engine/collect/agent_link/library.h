// Finds the agent's library relative to the running binary, so that a moved prefix works.
#pragma once

#include "base/error.h"

#include <sys/types.h>

MUST_CHECK struct error *find_agent_library(uid_t user, char **path);
