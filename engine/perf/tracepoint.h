// A tracepoint's id and the places of its fields, which differ from one kernel to the next.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    TRACEPOINT_FIELDS = 4
};

struct tracepoint {
    uint64_t id; // the `config` of a PERF_TYPE_TRACEPOINT event
    struct tracepoint_field {
        uint32_t offset, size;
    } fields[TRACEPOINT_FIELDS]; // in the order in which they were asked for
};

// Asks the running kernel for `name`, such as "sched/sched_waking". `fields` names whole numbers
// and pointers, and ends in NULL. Where tracefs is not mounted, it is read through a mount that is
// attached nowhere and ends with the call. The error says why not, and what to do.
MUST_CHECK struct error *tracepoint_find(const char *name, const char *const *fields,
                                         struct tracepoint *out);
// The same from the text of a `format` file.
MUST_CHECK struct error *tracepoint_parse(const char *format, const char *const *fields,
                                          struct tracepoint *out);

// Reads a field of a sample's PERF_SAMPLE_RAW bytes, without extending its sign. False when they
// are too few.
bool tracepoint_read(struct tracepoint_field field, const void *raw, size_t raw_size,
                     uint64_t *value);
