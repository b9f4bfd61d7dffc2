#include "locate/naming/samples.h"

#include "locate/naming/lock_calls.h"
#include "locate/naming/long_waits.h"
#include "locate/naming/owners.h"
#include "locate/naming/sleeps.h"
#include "program/tasks.h"
#include "runtimes/kernel/calls.h"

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
    if (!kind_is(event->values[COLUMN_KIND], KINDS_SAMPLED)) {
        naming_write(naming, event);
        return;
    }
    totals->samples++;
    totals->with_address += event_has(event, COLUMN_VADDR);
    totals->with_physical_address += event_has(event, COLUMN_PADDR);
    totals->kernel_samples += (event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL) != 0;
    if (event->values[COLUMN_KIND] == KIND_CLOCK)
        totals->cpu_time += event_get(event, COLUMN_PERIOD, 0);
    write_readings(naming, sighting);
    naming_write(naming, event);
}

static void name_sampled_stack(struct thread *thread, struct stack_sample *stack,
                               struct event *event) {
    stack->pc = event_get(event, COLUMN_PC, 0);
    if (!stack->pc && !stack->chain_length)
        return;
    thread_name_stack(thread, stack, event);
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
    event_set_id(&sighting->event, COLUMN_GOROUTINE, thread_task(thread, &sighting->stack.user));
    naming_name_data(naming, thread, clues, &sighting->event);
}

// On x86-64 a call leaves its arguments in their registers. AArch64 returns its result in the
// first.
static void tell_lock_by_descriptor(struct naming *naming, struct thread *thread,
                                    struct sighting *sighting) {
    struct event *event = &sighting->event;
    if (naming->kernel_entries.isa != isa_named("x86_64") ||
        event_get(event, COLUMN_FLAGS, 0) & FLAG_SPIN)
        return;
    uint64_t descriptor = sighting->stack.user.registers[naming->registers->arguments[0]];
    enum kernel_lock lock = descriptors_add_use(
        &naming->descriptors,
        (struct descriptor_use){thread_pid(thread), (uint32_t)descriptor,
                                call_of_event(naming->catalog, event), sighting->time,
                                event_get(event, COLUMN_PERIOD, 0)});
    if (lock != KERNEL_LOCK_COUNT)
        event_set(event, COLUMN_KERNEL_LOCK, lock);
}

// Says why a sample is in the kernel. One at the way out takes on the time that was not sampled.
static void explain_kernel(struct naming *naming, struct thread *thread,
                           struct sighting *sighting) {
    struct event *event = &sighting->event;
    bool is_at_return = explain_sample(&naming->kernel_entries, naming->catalog, thread, sighting);
    if (event->values[COLUMN_KIND] != KIND_CLOCK)
        return;
    uint64_t unsampled = kernel_time_at_sample(&naming->kernel_time, sighting, is_at_return);
    if (unsampled) {
        event_set(event, COLUMN_PERIOD, event_get(event, COLUMN_PERIOD, 0) + unsampled);
        event_add_flag(event, FLAG_ESTIMATED);
    }
    if (unsampled || (is_at_return && naming->samples_by_signal)) {
        event_add_flag(event, FLAG_KERNEL);
        tell_lock_by_descriptor(naming, thread, sighting);
    }
}

static void write_time_of_faults(struct naming *naming, const struct sighting *fault) {
    uint64_t time = kernel_time_at_fault(&naming->kernel_time, fault);
    struct event sample = fault->event;
    if (!time)
        return;
    event_set(&sample, COLUMN_KIND, KIND_CLOCK);
    event_set(&sample, COLUMN_PERIOD, time);
    event_set(&sample, COLUMN_FLAGS, FLAG_KERNEL | FLAG_ESTIMATED);
    event_set(&sample, COLUMN_REASON, REASON_KERNEL);
    event_unset(&sample, COLUMN_VADDR);
    event_unset(&sample, COLUMN_ORIGIN);
    naming->totals.samples++;
    naming->totals.cpu_time += time;
    naming_write(naming, &sample);
}

void name_kernel_event(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    struct thread *thread = sighting_thread(sighting, naming->program);
    bool in_user_code = !(event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL);
    if (in_user_code) {
        thread_name_stack(thread, &sighting->stack, event);
        event_set_call(event, naming->catalog, PAGE_FAULT);
        write_time_of_faults(naming, sighting);
    } else {
        name_calling_stack(naming, thread, &sighting->stack, event);
    }
    if (event->values[COLUMN_KIND] == KIND_CONTENTION && !event_has(event, COLUMN_KERNEL_LOCK))
        event_set(event, COLUMN_KERNEL_LOCK, KERNEL_LOCK_OTHER);
    naming_name_data(naming, thread, (struct data_clues){.user = sighting->stack.user}, event);
    naming_write(naming, event);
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
        name_sampled_stack(thread, &sighting->stack, event);
    explain_kernel(naming, thread, sighting);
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
    if (sighting->stack.user.stack_size) {
        thread_name_stack(thread, &sighting->stack, event);
        end_stack_at_lock_call(naming, event);
        name_data(naming, thread, sighting);
    } else {
        long_waits_complete(&naming->long_waits, event);
    }
    if ((event->values[COLUMN_TSTAMP] + event->values[COLUMN_EVT_TIME]) % INTERVAL_SLICE == 0) {
        long_waits_keep(&naming->long_waits, event);
        name_present_owner(naming->program, naming->catalog, event->values[COLUMN_WAIT_TIME],
                           event);
    } else {
        long_waits_forget(&naming->long_waits, event);
    }
    naming_write(naming, event);
}
