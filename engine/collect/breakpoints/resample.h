// Addresses for samples whose instruction destroyed its own address register. Such a sample is
// held while a one-shot execution breakpoint catches the same instruction in the same thread
// again. Breakpoints slow the thread, so they come out of the budget. Needs perf_event_open.
#pragma once

#include "collect/breakpoints/registers.h"
#include "collect/budget.h"
#include "isa/isa.h"

struct held_sample {
    struct event event;       // all but what depends on the address; needs COLUMN_SPACE
    struct isa_access access; // has `wants_breakpoint`
    uint32_t pid, tid;
};

// Called once for each held sample, in no order, with `access` either RESAMPLED or as it was.
typedef void resample_done(void *context, struct held_sample *sample);

struct resampler;

struct resampler *resampler_create(const struct isa *isa, struct spender *spender,
                                   struct debug_registers *registers, resample_done *done,
                                   void *context);
void resampler_destroy(struct resampler *resampler); // accepts NULL; drops what is still held

// Copies the sample. May call `done` at once.
void resampler_hold(struct resampler *resampler, const struct held_sample *sample);
// Collects the breakpoints that fired and sets new ones. Call it after each drain of the rings,
// with monotonic_now(). It never blocks; a sample is held for at most a quarter of a second.
void resampler_poll(struct resampler *resampler, uint64_t now);
// Completes every sample of a process, or with `pid` 0 of all. Call it before the process's
// mappings are forgotten (exit, exec) and at the end of the recording.
void resampler_flush(struct resampler *resampler, uint32_t pid);
