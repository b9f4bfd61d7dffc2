// Opens a recording's sources, and joins them to their rings.
#pragma once

#include "collect/sources/source.h"

struct sampler {
    struct source_wishes wishes;
    struct rings rings;
    struct sources sources;
    bool has_opened_per_cpu;
};

// Maps the rings. The plan is borrowed.
MUST_CHECK struct error *sampler_create(const struct source_wishes *wishes,
                                        const struct hardware_plan *plan, struct sampler **out);
void sampler_destroy(struct sampler *sampler); // accepts NULL

enum {
    NO_THREAD = -1 // for the sources that belong to CPUs alone
};

// Opens the sources that belong to CPUs, the first time, and the others on a thread and those that
// it starts later. A thread that has gone is passed over. The sources stay disabled.
MUST_CHECK struct error *sampler_attach(struct sampler *sampler, int tid);
// Closes a source, and opens it anew, disabled, on those of the threads that it can. That is the
// only sure way to change the period that new threads inherit. For the thread that drains.
void sampler_reopen(struct sampler *sampler, struct source *source, uint64_t period,
                    const number_list *tids);
