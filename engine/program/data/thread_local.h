// Finds a thread's blocks of thread-local variables, without stopping it.
#pragma once

#include "program/process/thread.h"

// Where a module's thread-locals lie for a thread, or 0. `mapping` is of the module's code.
uint64_t thread_local_block(struct thread *thread, const struct mapping *mapping);
