#include "locate/naming/owners.h"

#include "base/clock.h"
#include "runtimes/runtimes.h"

// A waiter that owns its lock has just got it, unless it has waited this long: then it took it
// twice.
#define TOOK_IT_TWICE (500 * MILLISECOND)

static struct thread *waiter_of(struct program *program, const struct catalog *catalog,
                                const struct event *wait) {
    uint64_t thread = event_get(wait, COLUMN_THREAD, 0);
    return thread ? program_find_thread(program, catalog_thread(catalog, thread)->tid) : NULL;
}

static bool is_shared(const struct catalog *catalog, const struct event *wait) {
    uint64_t mapping = event_get(wait, COLUMN_MAPPING, 0);
    return mapping && catalog_mapping(catalog, mapping)->shared == 1;
}

static void set_owner(struct program *program, const struct catalog *catalog, uint32_t tid,
                      bool may_be_waiter, struct event *wait) {
    const struct thread *waiter = waiter_of(program, catalog, wait);
    const struct thread *owner = tid ? program_find_thread(program, tid) : NULL;
    if (!waiter || !owner || (owner == waiter && !may_be_waiter) ||
        (thread_pid(owner) != thread_pid(waiter) && !is_shared(catalog, wait)))
        return;
    event_set(wait, COLUMN_HOLDER, thread_id(owner));
    event_set(wait, COLUMN_HOLDER_SEEN, SEEN_OWNING);
}

void name_owner(struct program *program, const struct catalog *catalog, uint32_t tid,
                struct event *wait) {
    set_owner(program, catalog, tid, false, wait);
}

static bool is_on_lock(const struct event *wait) {
    return event_has(wait, COLUMN_VADDR) &&
           wait_kind_is(event_get(wait, COLUMN_WAIT_KIND, WAIT_KIND_COUNT), WAITS_ON_LOCK);
}

static uint32_t owner_in(const struct lock_copy *copy, const struct event *wait) {
    return ASK_RUNTIMES(runtimes, lock_owner, (enum wait_kind)wait->values[COLUMN_WAIT_KIND], copy);
}

void name_owner_in_copy(struct program *program, const struct catalog *catalog,
                        const struct lock_copy *copy, struct event *wait) {
    if (is_on_lock(wait))
        name_owner(program, catalog, owner_in(copy, wait), wait);
}

void name_present_owner(struct program *program, const struct catalog *catalog, uint64_t lasted,
                        struct event *wait) {
    struct thread *waiter = is_on_lock(wait) ? waiter_of(program, catalog, wait) : NULL;
    struct lock_copy copy = {.address = event_get(wait, COLUMN_VADDR, 0),
                             .is_futex_word = wait->values[COLUMN_KIND] != KIND_WAIT};
    if (waiter && space_read(thread_space(waiter), copy.address, copy.words, sizeof copy.words))
        set_owner(program, catalog, owner_in(&copy, wait), lasted >= TOOK_IT_TWICE, wait);
}
