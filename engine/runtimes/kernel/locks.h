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

struct kernel_lock_words {
    const char *who_takes, *advice; // sentences
};

const struct kernel_lock_words *kernel_lock_words(enum kernel_lock lock);
