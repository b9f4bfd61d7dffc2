#include "collect/sleeps.h"

#include "base/text.h"
#include "collect/host.h"
#include "collect/pages.h"
#include "collect/samples.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    LOCK_CALL_DEPTH = 4, // how far from the system call a lock function is looked for
    REMEMBERED_FUTEXES = 16384,
    FUTEX_LOCK_PI_2 = 13,
};

static const struct lock_function {
    const char *part_of_name;
    enum wait_kind kind;
} lock_functions[] = {
    {"lll_lock_wait", WAIT_MUTEX},
    {"pthread_mutex_", WAIT_MUTEX},
    {"Mutex::lock_contended", WAIT_MUTEX},
    {"pthread_rwlock_rdlock", WAIT_READ_LOCK},
    {"pthread_rwlock_timedrdlock", WAIT_READ_LOCK},
    {"pthread_rwlock_clockrdlock", WAIT_READ_LOCK},
    {"RwLock::read_contended", WAIT_READ_LOCK},
    {"pthread_rwlock_", WAIT_WRITE_LOCK},
    {"RwLock::write_contended", WAIT_WRITE_LOCK},
    {"new_sem_wait", WAIT_SEMAPHORE},
    {"sem_timedwait", WAIT_SEMAPHORE},
    {"sem_clockwait", WAIT_SEMAPHORE},
    {"pthread_barrier_wait", WAIT_BARRIER},
    {"gomp_barrier_wait", WAIT_BARRIER},
    {"gomp_team_barrier_wait", WAIT_BARRIER},
    {"pthread_cond_", WAIT_CONDITION},
    {"Condvar::wait", WAIT_CONDITION},
    {"Parker::park", WAIT_CONDITION},
    {"thread::park", WAIT_CONDITION},
    {"_M_futex_wait_until", WAIT_CONDITION}, // std::future
    {"runtime.notesleep", WAIT_CONDITION},   // Go's idle threads
    {"runtime.notetsleep", WAIT_CONDITION},
    {"pthread_join", WAIT_JOIN},
    {"pthread_clockjoin", WAIT_JOIN},
    {"pthread_timedjoin", WAIT_JOIN},
};

static const struct lock_function *lock_function_at(const struct catalog *catalog, uint64_t stack) {
    const char *name = stack_leaf_function(catalog, stack)->name;
    for (size_t index = 0; index < COUNT_OF(lock_functions); index++)
        if (strstr(name, lock_functions[index].part_of_name))
            return &lock_functions[index];
    return NULL;
}

static uint64_t caller_of(const struct catalog *catalog, uint64_t stack) {
    return catalog_stack(catalog, stack)->caller;
}

// Makes the lock function's caller the leaf, as it is in a wait that the agent traced.
static const struct lock_function *drop_lock_frames(const struct catalog *catalog,
                                                    struct event *event) {
    uint64_t stack = event_get(event, COLUMN_STACK, 0);
    const struct lock_function *innermost = NULL;
    for (size_t depth = 0; stack && !innermost && depth < LOCK_CALL_DEPTH; depth++) {
        innermost = lock_function_at(catalog, stack);
        stack = caller_of(catalog, stack);
    }
    while (innermost && stack && lock_function_at(catalog, stack))
        stack = caller_of(catalog, stack);
    if (innermost &&
        caller_of(catalog, stack)) { // else no more than a cut-off stack's root is left
        event_set(event, COLUMN_STACK, stack);
        event_unset(event, COLUMN_PC);
    }
    return innermost;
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
    const struct lock_function *function = drop_lock_frames(collector->catalog, event);
    if (function) {
        if (collector->futex_kinds.count >= REMEMBERED_FUTEXES)
            map_deinit(&collector->futex_kinds);
        map_insert(&collector->futex_kinds, space, address, NULL)->number = function->kind;
        return function->kind;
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
        in_futex |= strcmp(name, "do_futex") == 0 || ends_with(name, "sys_futex");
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
