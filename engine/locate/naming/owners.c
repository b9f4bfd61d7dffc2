#include "locate/naming/owners.h"

#include "runtimes/runtimes.h"

static struct thread *waiter_of(struct program *program, const struct catalog *catalog,
                                const struct event *wait) {
    uint64_t thread = event_get(wait, COLUMN_THREAD, 0);
    return thread ? program_find_thread(program, catalog_thread(catalog, thread)->tid) : NULL;
}

static bool is_shared(const struct catalog *catalog, const struct event *wait) {
    uint64_t mapping = event_get(wait, COLUMN_MAPPING, 0);
    return mapping && catalog_mapping(catalog, mapping)->shared == 1;
}

void name_owner(struct program *program, const struct catalog *catalog, uint32_t tid,
                struct event *wait) {
    const struct thread *waiter = waiter_of(program, catalog, wait);
    const struct thread *owner = tid ? program_find_thread(program, tid) : NULL;
    if (!waiter || !owner || owner == waiter ||
        (thread_pid(owner) != thread_pid(waiter) && !is_shared(catalog, wait)))
        return;
    event_set(wait, COLUMN_HOLDER, thread_id(owner));
    event_set(wait, COLUMN_HOLDER_SEEN, SEEN_OWNING);
}

static bool is_on_lock(const struct event *wait) {
    return event_has(wait, COLUMN_VADDR) &&
           wait_kind_is(event_get(wait, COLUMN_WAIT_KIND, WAIT_KIND_COUNT), WAITS_ON_LOCK);
}

void name_owner_in_copy(struct program *program, const struct catalog *catalog,
                        const struct lock_copy *copy, struct event *wait) {
    if (!is_on_lock(wait))
        return;
    enum wait_kind kind = (enum wait_kind)wait->values[COLUMN_WAIT_KIND];
    name_owner(program, catalog, ASK_RUNTIMES(runtimes, lock_owner, kind, copy), wait);
}

void name_present_owner(struct program *program, const struct catalog *catalog,
                        struct event *wait) {
    struct thread *waiter = is_on_lock(wait) ? waiter_of(program, catalog, wait) : NULL;
    struct lock_copy copy = {.address = event_get(wait, COLUMN_VADDR, 0),
                             .is_futex_word = wait->values[COLUMN_KIND] != KIND_WAIT};
    if (waiter && space_read(thread_space(waiter), copy.address, copy.words, sizeof copy.words))
        name_owner_in_copy(program, catalog, &copy, wait);
}
