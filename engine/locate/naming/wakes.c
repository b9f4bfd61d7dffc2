#include "locate/naming/wakes.h"

#include "locate/naming/lock_calls.h"
#include "locate/naming/sleeps.h"

#include <linux/futex.h>
#include <string.h>

static bool is_waking_command(uint32_t command) {
    return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET || command == FUTEX_UNLOCK_PI;
}

static void describe_futex(struct naming *naming, struct thread *thread,
                           const struct user_state *user, struct event *event) {
    const unsigned *arguments = naming->registers->arguments;
    uint64_t address = user->registers[arguments[0]];
    uint32_t command = (uint32_t)user->registers[arguments[1]] & FUTEX_CMD_MASK;
    if (!is_waking_command(command))
        return;
    if (command != FUTEX_UNLOCK_PI && (uint32_t)user->registers[arguments[2]] > 1)
        event_add_flag(event, FLAG_BROADCAST);
    enum wait_kind kind = end_stack_at_lock_call(naming, event);
    const struct map_entry *waited =
        map_find(&naming->futex_kinds, event->values[COLUMN_SPACE], address);
    event_set(event, COLUMN_WAIT_KIND, waited ? waited->number : kind);
    event_set(event, COLUMN_VADDR, address);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    naming_name_data(naming, thread, (struct data_clues){.user = *user}, event);
}

static void name_traced_release(struct naming *naming, struct thread *thread,
                                struct sighting *sighting) {
    sighting->stack.starts_at_return = true;
    thread_name_stack(thread, &sighting->stack, &sighting->event);
    end_stack_at_lock_call(naming, &sighting->event);
    naming_name_data(naming, thread, (struct data_clues){.user = sighting->stack.user},
                     &sighting->event);
}

void name_wake(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    bool is_traced = !event_has(event, COLUMN_WAITER);
    const struct thread *woken =
        is_traced ? NULL : program_find_thread(naming->program, event->values[COLUMN_WAITER]);
    if (!is_traced && (!woken || thread_has_ended(woken) || thread_tid(woken) == sighting->tid))
        return;
    event_set_id(event, COLUMN_WAITER, woken ? thread_id(woken) : 0);
    struct thread *thread = sighting_thread(sighting, naming->program);
    if (is_traced)
        name_traced_release(naming, thread, sighting);
    else if (name_calling_stack(naming, thread, &sighting->stack, event) &&
             !strcmp(call_of_event(naming->catalog, event), "futex"))
        describe_futex(naming, thread, &sighting->stack.user, event);
    naming_write(naming, event);
}
