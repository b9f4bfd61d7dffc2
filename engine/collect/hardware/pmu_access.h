// What the planner asks of a machine. Tests stand in one that they make up.
#pragma once

#include "perf/processor.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct planned_event;

struct hardware_host {
    const char *sysfs; // the folder that holds bus/event_source/devices
    // Opens the events as one group and closes them again. Returns 0, or the first errno.
    int (*try_group)(void *context, const struct planned_event *events, size_t count);
    // Whether the events' samples give the addresses of a buffer that is being walked.
    bool (*self_check)(void *context, const struct planned_event *events, size_t count);
    void *context;
    struct processor (*processor)(void *context);
};

extern const struct hardware_host this_host;
