#include "collect/sleeps.h"

#include "base/text.h"
#include "collect/host.h"
#include "collect/lock_calls.h"
#include "collect/pages.h"
#include "collect/samples.h"
#include "runtimes/runtimes.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    REMEMBERED_FUTEXES = 16384,
    FUTEX_LOCK_PI_2 = 13,
};

static uint64_t caller_of(const struct catalog *catalog, uint64_t stack) {
    return catalog_stack(catalog, stack)->caller;
}

// glibc joins by waiting, without the private flag, for a word that holds the other thread's id.
static bool is_join(const struct collector *collector, const struct thread *thread,
                    uint32_t operation, uint32_t expected) {
    const struct thread *other = program_find_thread(collector->program, expected);
    return !(operation & FUTEX_PRIVATE_FLAG) && expected > 2 && other && other != thread &&
           thread_pid(other) == thread_pid(thread);
}

static enum wait_kind kind_of_wait(struct collector *collector, const struct thread *thread,
                                   uint32_t operation, uint32_t expected, struct event *event) {
    uint64_t space = event->values[COLUMN_SPACE], address = event->values[COLUMN_VADDR];
    enum wait_kind shown = end_stack_at_lock_call(collector, event);
    if (shown != WAIT_FUTEX) {
        if (collector->futex_kinds.count >= REMEMBERED_FUTEXES)
            map_deinit(&collector->futex_kinds);
        map_insert(&collector->futex_kinds, space, address, NULL)->number = shown;
        return shown;
    }
    uint32_t command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_2)
        return WAIT_MUTEX;
    if (command == FUTEX_WAIT_REQUEUE_PI)
        return WAIT_CONDITION;
    if (is_join(collector, thread, operation, expected))
        return WAIT_JOIN;
    const struct map_entry *seen = map_find(&collector->futex_kinds, space, address);
    return seen ? (enum wait_kind)seen->number : WAIT_FUTEX;
}

static bool is_waiting_command(uint32_t command) {
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI_2 || command == FUTEX_WAIT_REQUEUE_PI;
}

static void describe_futex(struct collector *collector, struct thread *thread,
                           const struct user_state *user, struct event *event) {
    uint64_t address = user->registers[HOST_ARGUMENT_1];
    uint32_t operation = (uint32_t)user->registers[HOST_ARGUMENT_2];
    uint32_t expected = (uint32_t)user->registers[HOST_ARGUMENT_3];
    if (!is_waiting_command(operation & FUTEX_CMD_MASK))
        return;
    event_set(event, COLUMN_VADDR, address);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    event_set(event, COLUMN_WAIT_KIND, kind_of_wait(collector, thread, operation, expected, event));
    if (!collector->options.agent_traces_waits ||
        !agent_link_traces_futex(collector->options.agent, thread_pid(thread), address))
        event_add_flag(event, FLAG_WAIT);
    pages_describe(collector->pages, thread_pid(thread), thread_tid(thread),
                   collector_tstamp(collector, monotonic_now()), event);
    collector_name_data(collector, thread, &(struct data_clues){.user = *user}, event);
}

static bool is_kernel_frame(const struct catalog *catalog, uint64_t stack) {
    return catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction)->address >> 63;
}

// Every sleep ends in the scheduler, so the leaf that says something is the program's own.
void sleep_describe_switch(struct collector *collector, struct thread *thread,
                           const struct stack_sample *stack, struct event *event) {
    const struct catalog *catalog = collector->catalog;
    thread_stamp(thread, event);
    thread_name_stack(thread, stack, event);
    if (!stack->user.known)
        return;
    bool in_futex = false;
    uint64_t frame = event_get(event, COLUMN_STACK, 0);
    for (; frame && is_kernel_frame(catalog, frame); frame = caller_of(catalog, frame)) {
        const char *name = stack_leaf_function(catalog, frame)->name;
        in_futex |= ASK_RUNTIMES(runtimes, enters_futex, name);
    }
    event_set_id(event, COLUMN_STACK, frame);
    event_set(event, COLUMN_PC, stack->user.registers[HOST_PROGRAM_COUNTER]);
    if (in_futex)
        describe_futex(collector, thread, &stack->user, event);
}

void sleep_describe_observation(struct collector *collector, struct thread *thread,
                                const struct observation *observation, struct event *event) {
    thread_stamp(thread, event);
    if (!observation->program_counter)
        return;
    uint64_t registers[ISA_REGISTERS] = {
        [HOST_ARGUMENT_1] = observation->arguments[0],
        [HOST_ARGUMENT_2] = observation->arguments[1],
        [HOST_ARGUMENT_3] = observation->arguments[2],
        [HOST_STACK_POINTER] = observation->stack_pointer,
        [HOST_PROGRAM_COUNTER] = observation->program_counter,
    };
    struct stack_sample stack = {
        .user = {.registers = registers,
                 .known = UINT64_C(1) << HOST_STACK_POINTER | UINT64_C(1) << HOST_PROGRAM_COUNTER,
                 .stack = observation->stack_size ? observation->stack : NULL,
                 .stack_size = observation->stack_size}};
    thread_name_stack(thread, &stack, event);
    if (observation->system_call == SYS_futex)
        describe_futex(collector, thread, &stack.user, event);
}
