// The first half of the path from records to events, for a recording and an import alike. It reads
// perf records (perf_records.h) and the agent's messages (agent_messages.h), derives addresses
// (addresses.h), and passes entries on in one form. It reads no debug information, so it reaches a
// process while that still lives. For one thread.
#pragma once

#include "locate/entries.h"
#include "locate/registers.h"

struct locator { // set the first three, and zero the rest
    // Borrowed. The sink keeps it up to date, by the changes of tasks and mappings that it gets.
    struct program *program;
    entry_sink *sink;
    void *context;

    const struct isa *isa; // these three are NULL for an architecture without a decoder
    struct isa_decoder *decoder;
    const struct register_names *registers;
};

// Call it before the first sample. Accepts NULL.
void locator_set_isa(struct locator *locator, const struct isa *isa);
void locator_deinit(struct locator *locator);

static inline void locator_pass(struct locator *locator, enum entry_kind kind, uint64_t time,
                                void *payload) {
    locator->sink(locator->context, kind, time, payload);
}

// `name` may be NULL.
void locator_change_task(struct locator *locator, uint64_t time, struct task_change change,
                         const char *name);
