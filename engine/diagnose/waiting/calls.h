// Private to diagnose/: what the names in a stack say about a sleep or a sample.
#pragma once

#include "store/catalog.h"

// A sleep for a device or a file lock. Other sleeps may well be waits for work.
bool sleeps_in_io(const struct catalog *catalog, uint64_t stack);
// Inside a library's call that waits or wakes, which is no work of the program's.
bool is_in_sync_call(const struct catalog *catalog, uint64_t stack);

enum purpose {
    PURPOSE_UNSAID,
    PURPOSE_LOCK,
    PURPOSE_IDLING,
    PURPOSE_TAKING, // mostly of work from a queue, but one also takes a turn, or receives a reply
};

// Goes by the words in the names of the innermost frames, such as `lock` and `idle`. The outermost
// such name decides, and `function` gets its id.
enum purpose purpose_of_sleep(const struct catalog *catalog, uint64_t stack, uint64_t *function);
