// What the parts of the namer share: the program that they follow, and the file that they write.
#pragma once

#include "base/map.h"
#include "locate/causes/causes.h"
#include "locate/entries.h"
#include "locate/naming/descriptors.h"
#include "locate/naming/kernel_entries.h"
#include "locate/naming/kernel_time.h"
#include "locate/registers.h"
#include "program/data/data.h"
#include "store/writer.h"

// What only a running process can be asked. Each may be NULL.
struct live_questions {
    void *context;
    // The block that was live at the event's VADDR and TSTAMP; valid until the next call.
    bool (*find_block)(void *context, uint32_t pid, const struct event *event,
                       struct heap_block *block);
    // Whether the agent reports the waits on this futex itself.
    bool (*is_traced_futex)(void *context, uint32_t pid, uint64_t address);
    // Sets PADDR, PAGESIZE and PAGE_NODE.
    void (*describe_page)(void *context, const struct thread *thread, struct event *event);
};

struct naming_totals {
    uint64_t samples, kernel_samples, with_address, with_physical_address, cpu_time;
    uint64_t lost, throttled, lost_switch_samples;
};

struct naming {
    struct writer *writer;                  // borrowed, with its catalog
    struct catalog *catalog;                //
    struct program *program;                // borrowed
    const struct register_names *registers; // NULL for an architecture without a decoder
    struct live_questions live;
    // A signal is taken on the way out of the kernel, so a sample there stands for the time inside.
    bool samples_by_signal;
    struct kernel_time kernel_time;
    struct kernel_entries kernel_entries;
    struct descriptors descriptors;

    struct map futex_kinds;    // (space, address) -> the wait_kind that a stack has shown
    struct map lock_calls;     // a wait's stack -> what end_stack_at_lock_call made of it
    struct map awaited_stacks; // (tid, TSTAMP) -> the stack of a sample that is being resampled
    struct map long_waits;     // see long_waits.h
    struct map release_stacks; // (space, return address) -> the last stack of a release there
    struct map outer_ids;      // see struct outer_id -> the tid
    struct causes causes;
    struct naming_totals totals;
    struct error *failure; // the first of the writer's
};

void naming_deinit(struct naming *naming);

void naming_write(struct naming *naming, const struct event *event);
void naming_write_interval(struct naming *naming, const struct event *event, uint64_t began,
                           uint64_t end);
void naming_write_lump(struct naming *naming, const struct event *lump, uint64_t end);
// Writes what was held back from before `time`; with UINT64_MAX, all.
void naming_settle(struct naming *naming, uint64_t time);
// As thread_name_data, with the heap block that the agent knows.
void naming_name_data(struct naming *naming, struct thread *thread, struct data_clues clues,
                      struct event *event);

// The function whose own code, not an inlined copy, holds a stack's leaf.
const struct function_row *stack_leaf_function(const struct catalog *catalog, uint64_t stack);
