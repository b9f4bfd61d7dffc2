#include "locate/causes/culprit.h"

#include "base/clock.h"

// After a release the lock soon has a new owner. One that is named much later is that new one.
#define OWNER_IS_NEW_AFTER (20 * MILLISECOND)

enum {
    CHAIN_LIMIT = 16,
    SAMPLE_REACH = 2, // in periods
    STAND_INS_LIMIT = 65536,
};

bool find_hold(const struct history *history, const struct thread_history *waiter,
               const struct span *wait, uint64_t time, struct hold *hold) {
    const wake_up_list *releases = history_of_lock(history, &wait->awaited);
    const struct wake_up *own = first_wake_up(&waiter->woken, time, wait->end);
    if (wait->is_preemption || (!own && last_wake_up(&waiter->woken, wait->start, time)))
        return false;
    const struct wake_up *next = first_wake_up(releases, time, own ? own->time : wait->end);
    const struct wake_up *before = time ? last_wake_up(releases, wait->start, time - 1) : NULL;
    uint64_t from = before ? before->time : wait->start;
    bool is_own = own && (!next || next->time == own->time);
    next = is_own ? own : next;
    if (next)
        *hold = (struct hold){next->waker, next->stack, is_own ? own->seen : SEEN_RELEASING,
                              from,        next->time,  next->weight};
    else if (wait->owner && (!before || wait->end - from > OWNER_IS_NEW_AFTER))
        *hold = (struct hold){wait->owner, 0, SEEN_OWNING, from, wait->end, 1};
    else
        return false;
    hold->freed_at = before ? before->time : 0;
    return hold->thread != waiter->thread;
}

static const struct clock_sample *sample_in_hold(const struct thread_history *holder,
                                                 const struct hold *hold, uint64_t time,
                                                 uint64_t reach) {
    size_t before = ARRAY_COUNT_LEADING(sample, &holder->samples, sample->time < time);
    const struct clock_sample *nearest = NULL;
    for (size_t i = before ? before - 1 : 0; i <= before && i < holder->samples.count; i++) {
        const struct clock_sample *sample = &holder->samples.items[i];
        uint64_t distance = distance_u64(sample->time, time);
        if (sample->time >= hold->from && sample->time <= hold->to && distance <= reach) {
            nearest = sample;
            reach = distance;
        }
    }
    return nearest;
}

// Holds are alike when they end at the same stack or, without one, have one lock and one holder.
static uint32_t stack_or_stand_in(struct map *stand_ins, const struct span *wait,
                                  const struct hold *hold, bool is_asleep, uint32_t stack) {
    if (stand_ins->count > STAND_INS_LIMIT)
        map_deinit(stand_ins);
    uint64_t key = hold->release_stack ?: wait->awaited.address;
    uint64_t subkey = (hold->release_stack ? 0 : (uint64_t)hold->thread) << 1 | is_asleep;
    struct map_entry *last = map_insert(stand_ins, key, subkey, NULL);
    last->number = stack ?: last->number;
    return last->number;
}

// A thread cannot have a lock while it waits for it, or if it fell asleep while another had it.
static bool sleeps_without_lock(const struct span *wait, const struct hold *hold,
                                const struct span *sleep) {
    const struct awaited *lock = &wait->awaited, *own = &sleep->awaited;
    return lock->kind < WAIT_KIND_COUNT && wait_kind_is(lock->kind, WAITS_ON_LOCK) &&
           (sleep->start < hold->freed_at || (own->address && own->address == lock->address) ||
            (own->kind == WAIT_CONDITION && own->stack && own->stack == lock->stack));
}

static struct culprit describe_holder(const struct history *history, struct map *stand_ins,
                                      const struct span *wait, const struct hold *hold,
                                      uint64_t time) {
    struct culprit culprit = {hold->thread, hold->release_stack, BLAME_STATE_COUNT};
    const struct thread_history *holder = history_of_thread(history, hold->thread);
    const struct span *off_cpu = holder ? span_at(&holder->off_cpu, time) : NULL;
    uint32_t own_stack = off_cpu && !off_cpu->borrows_stack ? off_cpu->awaited.stack : 0;
    if (off_cpu && !off_cpu->is_preemption && sleeps_without_lock(wait, hold, off_cpu))
        return (struct culprit){hold->thread, off_cpu->awaited.stack ?: hold->release_stack,
                                BLAME_QUEUING};
    if (off_cpu && !off_cpu->is_preemption) {
        bool is_woken = last_wake_up(&holder->woken, off_cpu->start, time);
        culprit.state = is_woken ? BLAME_QUEUING : BLAME_SLEEPING;
        culprit.stack = stack_or_stand_in(stand_ins, wait, hold, true, own_stack) ?: off_cpu->awaited.stack ?: hold->release_stack;
        return culprit;
    }
    uint64_t reach = SAMPLE_REACH * history->sample_period;
    const struct clock_sample *sample = holder ? sample_in_hold(holder, hold, time, reach) : NULL;
    if (!off_cpu && !sample && hold->to - hold->from > 2 * reach)
        return culprit; // it would have been sampled, had it run
    culprit.state = off_cpu ? BLAME_QUEUING : BLAME_RUNNING;
    if (own_stack || (off_cpu && hold->seen == SEEN_OWNING))
        culprit.stack = own_stack;
    else
        culprit.stack = stack_or_stand_in(stand_ins, wait, hold, false, sample ? sample->stack : 0)
                            ?: hold->release_stack;
    return culprit;
}

static bool is_among(const uint32_t *threads, size_t count, uint32_t thread) {
    for (size_t i = 0; i < count; i++)
        if (threads[i] == thread)
            return true;
    return false;
}

// The wait of a holder at that time, if it has a holder in its turn.
static const struct span *wait_of_holder(const struct history *history, uint32_t thread,
                                         uint64_t time, struct hold *next) {
    const struct thread_history *holder = history_of_thread(history, thread);
    if (!holder)
        return NULL;
    const struct span *waits[] = {span_at(&holder->calls, time), span_at(&holder->off_cpu, time)};
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i] && find_hold(history, holder, waits[i], time, next))
            return waits[i];
    return NULL;
}

struct culprit find_culprit(const struct history *history, struct map *stand_ins, uint32_t waiter,
                            const struct span *wait, struct hold hold, uint64_t time) {
    uint32_t chain[CHAIN_LIMIT] = {waiter};
    for (size_t length = 1; length < CHAIN_LIMIT;) {
        chain[length++] = hold.thread;
        struct hold next;
        const struct span *next_wait = wait_of_holder(history, hold.thread, time, &next);
        if (!next_wait || is_among(chain, length, next.thread))
            break;
        next.from = max_u64(next.from, hold.from);
        wait = next_wait;
        hold = next;
    }
    return describe_holder(history, stand_ins, wait, &hold, time);
}
