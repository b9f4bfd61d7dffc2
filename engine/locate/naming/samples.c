#include "locate/naming/samples.h"

#include "locate/naming/lock_calls.h"
#include "locate/naming/owners.h"
#include "runtimes/runtimes.h"

// Each counter that was read beside the sample is charged where the sample is.
static void write_readings(struct naming *naming, const struct sighting *sighting) {
    for (size_t index = 0; index < sighting->reading_count; index++) {
        struct event reading = sighting->event;
        event_set(&reading, COLUMN_KIND, KIND_READING);
        event_set(&reading, COLUMN_COUNTER, sighting->readings[index].counter);
        event_set(&reading, COLUMN_PERIOD, sighting->readings[index].count);
        event_unset(&reading, COLUMN_WEIGHT);
        naming_write(naming, &reading);
    }
}

static void write_sample(struct naming *naming, const struct sighting *sighting) {
    const struct event *event = &sighting->event;
    struct naming_totals *totals = &naming->totals;
    totals->samples++;
    totals->with_address += event_has(event, COLUMN_VADDR);
    totals->with_physical_address += event_has(event, COLUMN_PADDR);
    totals->kernel_samples += (event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL) != 0;
    if (event->values[COLUMN_KIND] == KIND_CLOCK)
        totals->cpu_time += event_get(event, COLUMN_PERIOD, 0);
    write_readings(naming, sighting);
    naming_write(naming, event);
}

// Kernel code is not decoded, so its spin loops are told by name.
static bool spins_in_kernel(const struct catalog *catalog, const struct event *event) {
    const char *name = stack_leaf_function(catalog, event_get(event, COLUMN_STACK, 0))->name;
    return ASK_RUNTIMES(runtimes, spins, name);
}

static bool is_in_kernel(const struct event *event) {
    return event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL;
}

static void name_sampled_stack(struct naming *naming, struct thread *thread,
                               struct stack_sample *stack, struct event *event) {
    stack->pc = event_get(event, COLUMN_PC, 0);
    if (!stack->pc && !stack->chain_length)
        return;
    thread_name_stack(thread, stack, event);
    if (is_in_kernel(event) && spins_in_kernel(naming->catalog, event))
        event_add_flag(event, FLAG_SPIN);
}

// The sample landed on a function's first instruction, after the call that accessed memory.
static void name_callers_stack(struct naming *naming, struct thread *thread,
                               struct stack_sample *stack, struct event *event) {
    uint64_t call = event->values[COLUMN_PC];
    stack->pc = 0;
    thread_name_stack(thread, stack, event);
    uint64_t caller = catalog_stack(naming->catalog, event_get(event, COLUMN_STACK, 0))->caller;
    if (!catalog_stack(naming->catalog, caller)->caller) { // the unwinding got nowhere
        thread_name_stack(thread, &(struct stack_sample){.pc = call}, event);
        return;
    }
    event_set(event, COLUMN_STACK, caller);
    event_set(event, COLUMN_PC, call);
}

static void name_data(struct naming *naming, struct thread *thread, struct sighting *sighting) {
    const struct isa_access *access = &sighting->access;
    struct data_clues clues = {.user = sighting->stack.user,
                               .has_base = access->has_base,
                               .displacement = access->displacement};
    if (access->has_base)
        clues.base_register = naming->registers->from_dwarf(access->base_register);
    naming_name_data(naming, thread, clues, &sighting->event);
}

void name_sample(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    struct thread *thread = sighting_thread(sighting, naming->program);
    if (sighting->is_guests) {
        write_sample(naming, sighting);
        return;
    }
    if (sighting->access.in_caller)
        name_callers_stack(naming, thread, &sighting->stack, event);
    else
        name_sampled_stack(naming, thread, &sighting->stack, event);
    if (sighting->is_incomplete) {
        map_insert(&naming->awaited_stacks, sighting->tid, sighting->time, NULL)->number =
            event_get(event, COLUMN_STACK, 0);
        return;
    }
    name_data(naming, thread, sighting);
    write_sample(naming, sighting);
}

void name_resampled(struct naming *naming, struct sighting *sighting) {
    struct thread *thread = sighting_thread(sighting, naming->program);
    const struct map_entry *awaited =
        map_find(&naming->awaited_stacks, sighting->tid, sighting->time);
    event_set_id(&sighting->event, COLUMN_STACK, awaited ? awaited->number : 0);
    map_remove(&naming->awaited_stacks, sighting->tid, sighting->time);
    name_data(naming, thread, sighting);
    write_sample(naming, sighting);
}

// The agent cannot end the wait of a thread that is killed. Returns whether any of it is left.
static bool end_wait_with_thread(const struct thread_row *thread, struct event *wait) {
    uint64_t start = wait->values[COLUMN_TSTAMP], end = start + wait->values[COLUMN_EVT_TIME];
    uint64_t excess = end - min_u64(end, max_u64(thread->ended, start));
    wait->values[COLUMN_EVT_TIME] -= excess;
    wait->values[COLUMN_WAIT_TIME] -= excess;
    return start < thread->ended;
}

void name_wait(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    struct thread *thread = sighting_thread(sighting, naming->program);
    if (!end_wait_with_thread(catalog_thread(naming->catalog, thread_id(thread)), event))
        return;
    sighting->stack.starts_at_return = true;
    thread_name_stack(thread, &sighting->stack, event);
    end_stack_at_lock_call(naming, event);
    name_data(naming, thread, sighting);
    if ((event->values[COLUMN_TSTAMP] + event->values[COLUMN_EVT_TIME]) % INTERVAL_SLICE == 0)
        name_present_owner(naming->program, naming->catalog, event);
    naming_write(naming, event);
}
