// Linux itself.
#include "program/runtime.h"

#include <string.h>

static bool spins(const char *function) {
    return strstr(function, "_lock_slowpath") || strstr(function, "spin_on_owner") ||
           !strcmp(function, "osq_lock");
}

static bool enters_futex(const char *function) {
    return !strcmp(function, "do_futex") || ends_with(function, "sys_futex");
}

const struct runtime kernel_runtime = {
    .spins = spins,
    .enters_futex = enters_futex,
};
