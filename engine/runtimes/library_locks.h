// Locks that the user did not write: those inside a library's functions, and the functions that
// only wrap the taking of one.
#pragma once

#include <stdbool.h>

struct library_lock {
    const char *calls;  // that take it, each with a space on both sides
    const char *what;   // such as "malloc's arena"
    const char *advice; // sentences
    const char *trial;  // for `mobj try`, or NULL
};

// The lock inside a function that the user called, or NULL.
const struct library_lock *library_lock_in(const char *function);

// The name by which a program calls a function of libc: `malloc` for __GI___libc_malloc. It may
// point into `function`.
const char *public_name_of(const char *function);

// Whether a function's name says that it takes or releases a lock and no more, as
// port::Mutex::Lock, MutexLock::MutexLock and uv_mutex_lock do, and lock_accounts does not.
bool only_takes_lock(const char *function);

enum condition_call {
    NO_CONDITION_CALL,
    CONDITION_WAIT,
    CONDITION_SIGNAL,
    CONDITION_BROADCAST,
    CONDITION_CALL_COUNT
};

// What a function of pthreads does with a condition.
enum condition_call condition_call_of(const char *function);
