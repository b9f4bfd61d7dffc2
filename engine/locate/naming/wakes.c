#include "locate/naming/wakes.h"

#include "locate/naming/lock_calls.h"
#include "locate/naming/sleeps.h"
#include "store/facts.h"

#include <linux/futex.h>
#include <string.h>

enum {
    REMEMBERED_CALLS = 16384
};

static bool is_waking_command(uint32_t command) {
    return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET || command == FUTEX_UNLOCK_PI ||
           command == FUTEX_WAKE_OP || command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE ||
           command == FUTEX_CMP_REQUEUE_PI;
}

static void describe_futex(struct naming *naming, struct thread *thread,
                           const struct user_state *user, struct event *event) {
    const unsigned *arguments = naming->registers->arguments;
    uint64_t address = user->registers[arguments[0]];
    const char *call = call_of_event(naming->catalog, event);
    uint32_t command = strcmp(call, "futex_wake") == 0
                           ? FUTEX_WAKE
                           : (uint32_t)user->registers[arguments[1]] & FUTEX_CMD_MASK;
    if (!is_among(call, " futex futex_wake ") || !is_waking_command(command))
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

static uint64_t *last_stack_at(struct naming *naming, const struct thread *thread,
                               const struct event *release) {
    if (naming->release_stacks.count >= REMEMBERED_CALLS)
        map_deinit(&naming->release_stacks);
    return &map_insert(&naming->release_stacks, space_id(thread_space(thread)),
                       release->values[COLUMN_PC], NULL)
                ->number;
}

static void name_release(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    struct thread *thread = sighting_thread(sighting, naming->program);
    uint64_t *last_stack = last_stack_at(naming, thread, event);
    sighting->stack.starts_at_return = true;
    thread_name_stack(thread, &sighting->stack, event);
    end_stack_at_lock_call(naming, event);
    *last_stack = event_get(event, COLUMN_STACK, 0);
    causes_see_release(&naming->causes, event);
}

// It borrows the stack of the last release from the same call.
static void name_noted_release(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    struct thread *releaser = program_find_thread(naming->program, event->values[COLUMN_HOLDER]);
    const struct thread *waiter = sighting_thread(sighting, naming->program);
    if (!releaser || releaser == waiter)
        return;
    event_set(event, COLUMN_THREAD, thread_id(releaser));
    event_set(event, COLUMN_WAITER, thread_id(waiter));
    event_set(event, COLUMN_HOLDER_SEEN, SEEN_RELEASING);
    event_set_id(event, COLUMN_STACK, *last_stack_at(naming, releaser, event));
    event_unset(event, COLUMN_PC);
    if (strcmp(fact_text(naming->catalog, 0, FACT_WAKERS) ?: "", "kernel") == 0)
        causes_see_release(&naming->causes, event); // so that it is not counted twice
    else
        naming_write(naming, event);
}

void learn_outer_id(struct naming *naming, const struct outer_id *ids) {
    map_insert(&naming->outer_ids, ids->outer | OUTER_ID, 0, NULL)->number = ids->tid;
}

static const struct thread *find_woken(const struct naming *naming, uint64_t id) {
    const struct map_entry *inner = map_find(&naming->outer_ids, id, 0);
    if (id & OUTER_ID && !inner)
        return NULL;
    return program_find_thread(naming->program, inner ? inner->number : id);
}

static void name_waking(struct naming *naming, struct sighting *sighting) {
    struct event *event = &sighting->event;
    const struct thread *woken = find_woken(naming, event->values[COLUMN_WAITER]);
    if (!woken || thread_has_ended(woken) || thread_tid(woken) == sighting->tid)
        return;
    event_set(event, COLUMN_WAITER, thread_id(woken));
    struct thread *thread = sighting_thread(sighting, naming->program);
    if (name_calling_stack(naming, thread, &sighting->stack, event))
        describe_futex(naming, thread, &sighting->stack.user, event);
    naming_write(naming, event);
}

void name_wake(struct naming *naming, struct sighting *sighting) {
    if (event_has(&sighting->event, COLUMN_WAITER))
        name_waking(naming, sighting);
    else if (event_has(&sighting->event, COLUMN_HOLDER))
        name_noted_release(naming, sighting);
    else
        name_release(naming, sighting);
}
