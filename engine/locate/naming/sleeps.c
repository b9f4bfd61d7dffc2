#include "locate/naming/sleeps.h"

#include "locate/naming/lock_calls.h"
#include "locate/naming/owners.h"
#include "program/tasks.h"

#include <linux/futex.h>
#include <string.h>

enum {
    REMEMBERED_FUTEXES = 16384,
    FUTEX_LOCK_PI_2 = 13,
};

// glibc joins by waiting, without the private flag, for a word that holds the other thread's id.
static bool is_join(const struct naming *naming, const struct thread *thread, uint32_t operation,
                    uint32_t expected) {
    const struct thread *other = program_find_thread(naming->program, expected);
    return !(operation & FUTEX_PRIVATE_FLAG) && expected > 2 && other && other != thread &&
           thread_pid(other) == thread_pid(thread);
}

static enum wait_kind kind_of_wait(struct naming *naming, const struct thread *thread,
                                   uint32_t operation, uint32_t expected, struct event *event) {
    uint64_t space = event->values[COLUMN_SPACE], address = event->values[COLUMN_VADDR];
    enum wait_kind shown = end_stack_at_lock_call(naming, event);
    if (shown != WAIT_FUTEX) {
        if (naming->futex_kinds.count >= REMEMBERED_FUTEXES)
            map_deinit(&naming->futex_kinds);
        map_insert(&naming->futex_kinds, space, address, NULL)->number = shown;
        return shown;
    }
    uint32_t command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_2)
        return WAIT_MUTEX;
    if (command == FUTEX_WAIT_REQUEUE_PI)
        return WAIT_CONDITION;
    if (is_join(naming, thread, operation, expected))
        return WAIT_JOIN;
    const struct map_entry *seen = map_find(&naming->futex_kinds, space, address);
    return seen ? (enum wait_kind)seen->number : WAIT_FUTEX;
}

static bool is_waiting_command(uint32_t command) {
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI_2 || command == FUTEX_WAIT_REQUEUE_PI;
}

// The first word that futex_waitv waits for. Its list is nearly always on the stack.
static uint64_t first_of_vector(const struct naming *naming, struct thread *thread,
                                const struct user_state *user, uint64_t list) {
    uint64_t place = list + sizeof(uint64_t), address = 0; // after the value that is expected
    uint64_t offset = place - user->registers[naming->registers->stack_pointer];
    if (user->stack && offset < user->stack_size && user->stack_size - offset >= sizeof address)
        memcpy(&address, user->stack + offset, sizeof address);
    else if (!space_read(thread_space(thread), place, &address, sizeof address))
        return 0;
    return address;
}

static void describe_futex(struct naming *naming, struct thread *thread,
                           const struct user_state *user, struct event *event) {
    const unsigned *arguments = naming->registers->arguments;
    const struct live_questions *live = &naming->live;
    const char *call = call_of_event(naming->catalog, event);
    uint64_t address = user->registers[arguments[0]];
    uint32_t operation = FUTEX_WAIT_PRIVATE, expected = 0;
    if (!strcmp(call, "futex")) {
        operation = (uint32_t)user->registers[arguments[1]];
        expected = (uint32_t)user->registers[arguments[2]];
    } else if (!strcmp(call, "futex_waitv")) {
        address = first_of_vector(naming, thread, user, address);
    } else if (strcmp(call, "futex_wait") != 0) {
        return;
    }
    if (!address || !is_waiting_command(operation & FUTEX_CMD_MASK) ||
        event_has(event, COLUMN_KERNEL_LOCK))
        return;
    event_set(event, COLUMN_VADDR, address);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    bool is_explained = thread_explain_sleep(thread, user, event);
    if (!is_explained)
        event_set(event, COLUMN_WAIT_KIND,
                  kind_of_wait(naming, thread, operation, expected, event));
    else if (event_has(event, COLUMN_WAIT_KIND))
        end_stack_at_own_call(naming, event);
    else
        return;
    if (event->values[COLUMN_WAIT_KIND] == WAIT_JOIN &&
        is_join(naming, thread, operation, expected))
        name_owner(naming->program, naming->catalog, expected, event);
    // The agent sees only the condition from which a runtime has made its lock.
    if ((is_explained && wait_kind_is(event->values[COLUMN_WAIT_KIND], WAITS_IN_SYNC)) ||
        !live->is_traced_futex ||
        !live->is_traced_futex(live->context, thread_pid(thread), address))
        event_add_flag(event, FLAG_WAIT);
    if (live->describe_page)
        live->describe_page(live->context, thread, event);
    naming_name_data(naming, thread, (struct data_clues){.user = *user}, event);
}

// Every sleep ends in the scheduler, so the leaf that says something is the program's own.
bool name_calling_stack(struct naming *naming, struct thread *thread,
                        const struct stack_sample *stack, struct event *event) {
    const struct catalog *catalog = naming->catalog;
    thread_name_stack(thread, stack, event);
    explain_entry(&naming->kernel_entries, naming->catalog, thread, &stack->user, NO_NUMBER, event);
    uint64_t frame = user_part_of(catalog, event_get(event, COLUMN_STACK, 0));
    if (!frame && !stack->user.known) // a thread of the kernel's own
        return false;
    event_set_id(event, COLUMN_STACK, frame);
    if (!naming->registers || !stack->user.known) {
        event_unset(event, COLUMN_PC);
        return false;
    }
    event_set(event, COLUMN_PC, stack->user.registers[naming->registers->program_counter]);
    return starts_with(call_of_event(catalog, event), "futex");
}

void sleep_describe_switch(struct naming *naming, struct thread *thread,
                           const struct stack_sample *stack, struct event *event) {
    thread_stamp(thread, event);
    if (name_calling_stack(naming, thread, stack, event))
        describe_futex(naming, thread, &stack->user, event);
}

void sleep_describe_call(struct naming *naming, struct thread *thread,
                         const struct user_state *user, uint64_t number, struct event *event) {
    thread_stamp(thread, event);
    thread_name_stack(thread, &(struct stack_sample){.user = *user}, event);
    if (number != NO_NUMBER)
        explain_entry(&naming->kernel_entries, naming->catalog, thread, user, number, event);
    describe_futex(naming, thread, user, event);
}
