// Completes a sample with its address, stack and names, and writes it. The event comes with KIND,
// TSTAMP and what its source knows.
#pragma once

#include "collect/collector.h"

// For an interrupt that lands after the instruction it waited for: derives the address from the
// registers. `red_zone` bytes before the stack copy may be read too.
void collect_timed_sample(struct collector *collector, struct thread *thread,
                          struct stack_sample *stack, size_t red_zone, struct event *event);
// For hardware and counter events. `is_precise`: PC is the instruction that caused the event.
void collect_event_sample(struct collector *collector, struct thread *thread,
                          struct stack_sample *stack, bool is_precise, struct event *event);
resample_done collect_resampled; // its context is the collector

// From VADDR, sets where the page lies and what the data is called.
void describe_address(struct collector *collector, struct thread *thread,
                      const struct data_clues *clues, struct event *event);

// The function whose own code, not an inlined copy, holds a stack's leaf.
const struct function_row *stack_leaf_function(const struct catalog *catalog, uint64_t stack);
