// Names of perf events: the kernel's generic ones, and the metric that an event's name becomes.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct generic_event {
    const char *name, *alias; // as perf spells them; the alias may be NULL
    unsigned type, config;
};

extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

// Letter case is ignored, and _ stands for -. NULL for any other event.
const struct generic_event *generic_event_named(const char *name);

// The caller frees what these two return: lower case letters, digits and _, and never the name of
// a built-in metric. The first leaves out the PMU, modifiers and settings, so that
// cpu/mem-loads,ldlat=30/P is mem_loads; its `name` may be NULL. The second keeps every word.
char *event_metric_name(const struct perf_event_attr *attr, const char *name);
char *event_metric_spelling(const char *name);
