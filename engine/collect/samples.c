#include "collect/samples.h"

#include "collect/host.h"
#include "collect/lock_calls.h"
#include "runtimes/runtimes.h"

#include <string.h>

const struct function_row *stack_leaf_function(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    return catalog_function(catalog, catalog_outermost_frame(catalog, instruction)->function);
}

static void write_sample(struct collector *collector, const struct event *event) {
    struct collector_totals *totals = &collector->totals;
    totals->samples++;
    totals->with_address += event_has(event, COLUMN_VADDR);
    totals->kernel_samples += (event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL) != 0;
    if (event->values[COLUMN_KIND] == KIND_CLOCK)
        totals->cpu_time += event_get(event, COLUMN_PERIOD, 0);
    collector_write(collector, event);
}

// Kernel code is not decoded, so its spin loops are told by name.
static bool spins_in_kernel(const struct catalog *catalog, const struct event *event) {
    const char *name = stack_leaf_function(catalog, event_get(event, COLUMN_STACK, 0))->name;
    return ASK_RUNTIMES(runtimes, spins, name);
}

static bool is_in_kernel(const struct event *event) {
    return event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL;
}

static void name_sampled_stack(struct collector *collector, struct thread *thread,
                               struct stack_sample *stack, struct event *event) {
    stack->pc = event_get(event, COLUMN_PC, 0);
    thread_name_stack(thread, stack, event);
    if (is_in_kernel(event) && spins_in_kernel(collector->catalog, event))
        event_add_flag(event, FLAG_SPIN);
}

// The sample landed on a function's first instruction, after the call that accessed memory.
static void name_callers_stack(struct collector *collector, struct thread *thread,
                               struct stack_sample *stack, struct event *event) {
    uint64_t call = event->values[COLUMN_PC];
    stack->pc = 0;
    thread_name_stack(thread, stack, event);
    uint64_t caller = catalog_stack(collector->catalog, event_get(event, COLUMN_STACK, 0))->caller;
    if (!catalog_stack(collector->catalog, caller)->caller) { // the unwinding got nowhere
        thread_name_stack(thread, &(struct stack_sample){.pc = call}, event);
        return;
    }
    event_set(event, COLUMN_STACK, caller);
    event_set(event, COLUMN_PC, call);
}

static void name_data(struct collector *collector, struct thread *thread,
                      const struct sighting *sighting, struct event *event) {
    const struct isa_access *access = &sighting->access;
    struct data_clues clues = {.user = sighting_stack(sighting).user,
                               .has_base = access->has_base,
                               .base_register = host_register_from_dwarf(access->base_register),
                               .displacement = access->displacement};
    collector_name_data(collector, thread, &clues, event);
}

void collect_sample(struct collector *collector, const struct sighting *sighting) {
    struct event event;
    struct thread *thread = collector_thread(collector, sighting, &event);
    struct stack_sample stack = sighting_stack(sighting);
    if (sighting->access.in_caller)
        name_callers_stack(collector, thread, &stack, &event);
    else
        name_sampled_stack(collector, thread, &stack, &event);
    if (sighting->is_incomplete) {
        map_insert(&collector->awaited_stacks, sighting->tid, event.values[COLUMN_TSTAMP], NULL)
            ->number = event_get(&event, COLUMN_STACK, 0);
        return;
    }
    name_data(collector, thread, sighting, &event);
    write_sample(collector, &event);
}

void collect_resampled(struct collector *collector, const struct sighting *sighting) {
    struct event event;
    struct thread *thread = collector_thread(collector, sighting, &event);
    const struct map_entry *awaited =
        map_find(&collector->awaited_stacks, sighting->tid, event.values[COLUMN_TSTAMP]);
    event_set_id(&event, COLUMN_STACK, awaited ? awaited->number : 0);
    map_remove(&collector->awaited_stacks, sighting->tid, event.values[COLUMN_TSTAMP]);
    name_data(collector, thread, sighting, &event);
    write_sample(collector, &event);
}

// The agent cannot end the wait of a thread that is killed. Returns whether any of it is left.
static bool end_wait_with_thread(const struct thread_row *thread, struct event *wait) {
    uint64_t start = wait->values[COLUMN_TSTAMP], end = start + wait->values[COLUMN_EVT_TIME];
    uint64_t excess = end - min_u64(end, max_u64(thread->ended, start));
    wait->values[COLUMN_EVT_TIME] -= excess;
    wait->values[COLUMN_WAIT_TIME] -= excess;
    return start < thread->ended;
}

void collect_wait(struct collector *collector, const struct sighting *sighting) {
    struct event event;
    struct thread *thread = collector_thread(collector, sighting, &event);
    struct stack_sample stack = sighting_stack(sighting);
    if (!end_wait_with_thread(catalog_thread(collector->catalog, thread_id(thread)), &event))
        return;
    stack.starts_at_return = true;
    thread_name_stack(thread, &stack, &event);
    end_stack_at_lock_call(collector, &event);
    name_data(collector, thread, sighting, &event);
    collector_write(collector, &event);
}
