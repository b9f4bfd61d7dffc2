// The stage of a recording that cannot wait: it derives each sample's address and finds its page
// while the process lives and its pages are where they were. It reads no debug information, and
// passes all that the sources saw on to the collector in one form. For one thread.
#pragma once

#include "base/map.h"
#include "collect/agent_link/link.h"
#include "collect/mailbox.h"
#include "collect/resample.h"
#include "collect/sampler.h"

struct locator_options {
    const struct sampler *sampler; // borrowed; NULL for the signal source
    struct mailbox *collector;     // borrowed
    uint64_t start;                // the monotonic time of TSTAMP 0
    bool clock_gives_addresses, all_processes;
    uint32_t only_pid; // or 0 for all
};

struct locator {
    struct locator_options options;
    struct catalog *catalog; // for the tracker alone
    struct program *program;
    struct isa_decoder *decoder; // NULL on an architecture without one
    struct resampler *resampler; // NULL without perf events
    struct pages *pages;
    struct map execs_ahead; // pid -> how many

    struct run passed; // on its way to the collector
    size_t room;
    uint64_t time; // of the latest entry
    uint64_t dropped, forgotten_at;
};

struct locator *locator_create(const struct locator_options *options);
void locator_destroy(struct locator *locator); // accepts NULL

// Reads a process that was running before the recording began.
void locator_adopt(struct locator *locator, uint32_t pid);
// Handles the entries up to `horizon`, a monotonic time; with UINT64_MAX, also completes the
// samples that wait for a breakpoint.
void locator_advance(struct locator *locator, struct merge *merge, uint64_t horizon);

// For locator_*.c.

struct capture { // a sighting whose registers, stack and call chain are borrowed
    uint32_t pid, tid;
    struct event event;
    struct stack_sample stack;
    size_t red_zone;         // bytes before the stack copy that may be read too
    uint64_t thread_pointer; // or 0
};

static inline uint64_t locator_tstamp(const struct locator *locator, uint64_t time) {
    return time - min_u64(time, locator->options.start);
}

// Returns room for the payload. NULL when the collector is too far behind to be given it.
void *locator_pass(struct locator *locator, enum entry_kind kind, size_t size);
void locator_pass_number(struct locator *locator, enum entry_kind kind, uint64_t number);
struct sighting *locator_pass_sighting(struct locator *locator, enum entry_kind kind,
                                       const struct capture *capture);
// `name` may be NULL.
void locator_change_task(struct locator *locator, struct task_change change, const char *name);
void locator_change_mapping(struct locator *locator, uint32_t pid,
                            const struct mapping_report *report);

// For an interrupt that lands after the instruction it waited for: derives the address.
void locate_timed_sample(struct locator *locator, struct capture *capture);
// For an event that has its address, or none. `is_precise`: PC is the instruction that caused it.
void locate_event(struct locator *locator, enum entry_kind kind, struct capture *capture,
                  bool is_precise);
resample_done locate_resampled; // its context is the locator

void locate_perf_record(struct locator *locator, const struct entry *entry);
void locate_agent_message(struct locator *locator, const struct agent_message *message);
