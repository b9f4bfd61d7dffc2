// Survives running out of memory, for a library that may not end its host.
//
// The work is cut off where it stands, and no scope guard runs. What it had allocated is lost, and
// what it was changing must not be used again.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// False when memory ran out in the work, on this thread.
bool run_with_recovery(void (*work)(void *context), void *context);
// Leaves for the innermost run_with_recovery() of this thread. Returns where there is none.
void recover(void);

// For a mutex under which memory is allocated: recovery unlocks it, so that no thread waits for
// ever. A thread may hold two, and unlocks the later one first.
void recoverable_lock(pthread_mutex_t *mutex);
void recoverable_unlock(pthread_mutex_t *mutex);
