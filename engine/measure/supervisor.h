// Private to the runner: a process that starts the command once, times it or records it, and ends.
// A recording wants a process with one thread and takes over its signals, so each gets a new one.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct supervised {
    char *const *command;
    char *const *environment; // NAME=VALUE entries to add; ends with NULL; may be NULL
    size_t cpus;              // to hold it to; 0 for all
    const char *experiment;   // to record into; or NULL
    bool heap;
};

struct ending {
    uint64_t wall, cpu, kernel; // ns; `cpu` includes `kernel`
    int status, fatal_signal;
    char failure[2048]; // mobj's own; "" for none
};

struct ending supervise(const struct supervised *job);
