// The kernel's locks in a user's terms, told from the functions of a kernel stack.
#pragma once

#include "store/event.h"

#include <stddef.h>

enum lock_stage {
    STAGE_NO_LOCK,
    STAGE_TAKING, // or releasing, which costs little unless the lock's line moves between CPUs
    STAGE_WAITING,
};

struct kernel_lock_use {
    enum lock_stage stage;
    enum kernel_lock lock;
};

// `functions` are those of the kernel's frames, innermost first.
struct kernel_lock_use kernel_lock_use_of(const char *const *functions, size_t count);

// The lock that a thread which sleeps in this system call waits for, if not for the disk.
// KERNEL_LOCK_COUNT for a call in which it may also wait for another thread or program.
enum kernel_lock lock_slept_on_in(const char *call);

struct kernel_lock_words {
    const char *who_takes, *advice; // sentences
};

const struct kernel_lock_words *kernel_lock_words(enum kernel_lock lock);
