// Reads a wait's holder from the lock itself, where the lock names its owner.
#pragma once

#include "program/program.h"
#include "program/runtime.h"

// These set HOLDER and HOLDER_SEEN in a wait that has its THREAD, VADDR and WAIT_KIND, if the owner
// is one of the program's threads.
void name_owner(struct program *program, const struct catalog *catalog, uint32_t tid,
                struct event *wait);
// From a copy that was made while it waited.
void name_owner_in_copy(struct program *program, const struct catalog *catalog,
                        const struct lock_copy *copy, struct event *wait);
// From the running process, for a wait that still goes on and has `lasted` so long.
void name_present_owner(struct program *program, const struct catalog *catalog, uint64_t lasted,
                        struct event *wait);
