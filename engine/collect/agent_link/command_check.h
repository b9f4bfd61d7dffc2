// Tells beforehand when the loader would not preload the agent, which it does in silence.
#pragma once

#include <sys/types.h>

// What keeps the agent out of an executable that `user` runs, as in "is setuid", or NULL.
const char *executable_obstacle(const char *path, uid_t user);
