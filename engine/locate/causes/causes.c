#include "locate/causes/causes.h"

#include "base/text.h"

#define SAMPLES_LAG (60 * MILLISECOND) // a period, and a resampled address
#define BLAME_LAG (500 * MILLISECOND)  // by then, the slices of sleeps that go on are written
#define BLAME_EVERY (500 * MILLISECOND)
#define HISTORY_LENGTH (32 * SECOND)
#define SHORTEST_REMEMBERED (100 * MICROSECOND) // of the intervals that go into lumps

enum {
    HISTORY_LIMIT = 1 << 17, // items
    HELD_SAMPLES_LIMIT = 1 << 16,
};

void causes_deinit(struct causes *causes) {
    history_deinit(&causes->history);
    blame_deinit(&causes->blame);
    threads_running_deinit(&causes->running);
    map_free_pointers(&causes->unmatched);
}

static uint64_t earlier(uint64_t time, uint64_t by) {
    return time - min_u64(time, by);
}

static struct error *write_wake(struct causes *causes, struct writer *writer,
                                const struct event *wake) {
    history_add_release(&causes->history, wake);
    return writer_add(writer, wake);
}

// `sleep` is the one that it ended, or NULL.
static struct error *write_unmatched(struct causes *causes, struct writer *writer, uint64_t waiter,
                                     const struct event *sleep) {
    const struct map_entry *entry = map_find(&causes->unmatched, waiter, 0);
    if (!entry)
        return NULL;
    AUTO_FREE struct event *wake = entry->pointer;
    map_remove(&causes->unmatched, waiter, 0);
    if (sleep) {
        struct awaited awaited = awaited_of(sleep);
        awaited_stamp(&awaited, wake);
    }
    return write_wake(causes, writer, wake);
}

static struct error *write_unmatched_before(struct causes *causes, struct writer *writer,
                                            uint64_t time) {
    AUTO_ARRAY number_list waiters = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&causes->unmatched, entry));)
        if (((struct event *)entry->pointer)->values[COLUMN_TSTAMP] <= time)
            ARRAY_PUSH(&waiters, entry->key);
    ARRAY_EACH(waiter, &waiters)
        TRY(write_unmatched(causes, writer, *waiter, NULL));
    return NULL;
}

static struct error *add_wake(struct causes *causes, struct writer *writer, struct event wake) {
    uint64_t waiter = wake.values[COLUMN_WAITER],
             seen = event_get(&wake, COLUMN_HOLDER_SEEN, SEEN_WAKING);
    event_set(&wake, COLUMN_HOLDER, wake.values[COLUMN_THREAD]);
    event_set(&wake, COLUMN_HOLDER_SEEN, seen);
    TRY(write_unmatched(causes, writer, waiter, NULL));
    history_add_wake_up(&causes->history, &wake);
    if (seen == SEEN_WAKING)
        event_set(&wake, COLUMN_PERIOD,
                  event_get(&wake, COLUMN_PERIOD, 1) * max_u64(causes->window_weight, 1));
    struct event *kept = NEW(struct event);
    *kept = wake;
    map_insert(&causes->unmatched, waiter, 0, NULL)->pointer = kept;
    return NULL;
}

// A join, like the wait for a child, lasts as long as the other does, and would drown all else. A
// futex sleep that is not marked as a wait is counted by another event.
static bool is_chargeable(const struct catalog *catalog, const struct event *interval) {
    if (event_get(interval, COLUMN_FLAGS, 0) & FLAG_WAIT)
        return event_get(interval, COLUMN_WAIT_KIND, WAIT_FUTEX) != WAIT_JOIN;
    if (interval->values[COLUMN_KIND] != KIND_BLOCKED || !event_has(interval, COLUMN_STACK) ||
        event_has(interval, COLUMN_WAIT_KIND))
        return false;
    uint64_t call = event_get(interval, COLUMN_SYSCALL, 0);
    return !call ||
           !is_among(catalog_syscall(catalog, call)->name, " wait4 waitid vfork clone clone3 ");
}

static void set_holder(const struct history *history, struct event *wait, uint64_t began,
                       uint64_t end) {
    struct awaited awaited = awaited_of(wait);
    const struct thread_history *waiter = history_of_thread(history, wait->values[COLUMN_THREAD]);
    const struct wake_up *own = last_wake_up(&waiter->woken, began, end);
    const struct wake_up *last =
        own ?: last_wake_up(history_of_lock(history, &awaited), began, end);
    bool has_newer_owner =
        !own && last && event_has(wait, COLUMN_HOLDER) && last->time < wait->values[COLUMN_TSTAMP];
    if (!last || last->waker == waiter->thread || has_newer_owner)
        return;
    event_set(wait, COLUMN_HOLDER, last->waker);
    event_set(wait, COLUMN_HOLDER_SEEN, own ? own->seen : SEEN_RELEASING);
}

static const struct event *wake_within(const struct causes *causes, uint64_t waiter, uint64_t began,
                                       uint64_t end) {
    const struct map_entry *entry = map_find(&causes->unmatched, waiter, 0);
    const struct event *wake = entry ? entry->pointer : NULL;
    return wake && wake->values[COLUMN_TSTAMP] >= began && wake->values[COLUMN_TSTAMP] <= end
               ? wake
               : NULL;
}

static struct error *see_interval(struct causes *causes, struct writer *writer,
                                  struct event *interval, uint64_t began, uint64_t end,
                                  bool is_estimate) {
    uint64_t thread = event_get(interval, COLUMN_THREAD, 0), kind = interval->values[COLUMN_KIND];
    uint64_t start = event_get(interval, COLUMN_TSTAMP, end);
    if (!thread || end <= start)
        return NULL;
    struct span span = span_of(interval, began, end);
    if (is_chargeable(writer_catalog(writer), interval)) {
        blame_add_waiting(&causes->blame, interval, end - start);
        span.weight = event_get(interval, COLUMN_PERIOD, 1);
        span.woken_weight = is_estimate ? max_u64(causes->window_weight, 1) : span.weight;
    }
    causes->added++;
    history_add_span(&causes->history, thread, kind, span);
    if (kind == KIND_PREEMPTED)
        return NULL;
    const struct event *wake = wake_within(causes, thread, began, end);
    // A signal, or the end of the process, breaks off a wait on a futex and releases nothing.
    bool is_broken_off =
        wake && event_has(interval, COLUMN_VADDR) && !event_has(wake, COLUMN_VADDR);
    if (is_broken_off)
        history_drop_wake_up(&causes->history, wake);
    set_holder(&causes->history, interval, began, end);
    return wake ? write_unmatched(causes, writer, thread, is_broken_off ? NULL : interval) : NULL;
}

static struct error *charge_and_forget(struct causes *causes, struct writer *writer, uint64_t now) {
    causes->blamed_at = now;
    causes->added = 0;
    TRY(write_unmatched_before(causes, writer, earlier(now, BLAME_LAG)));
    TRY(blame_charge(&causes->blame, &causes->history, earlier(now, BLAME_LAG), writer));
    uint64_t length = HISTORY_LENGTH;
    while (history_forget_before(&causes->history, earlier(now, length)) > HISTORY_LIMIT &&
           length > 2 * BLAME_LAG)
        length /= 2;
    return NULL;
}

struct error *causes_settle(struct causes *causes, struct writer *writer, uint64_t now) {
    now = causes->settled_at = max_u64(causes->settled_at, now);
    bool is_full = causes->running.held.count > HELD_SAMPLES_LIMIT;
    TRY(threads_running_write(&causes->running, is_full ? UINT64_MAX : earlier(now, SAMPLES_LAG),
                              writer));
    bool is_due = now - causes->blamed_at >= BLAME_EVERY || causes->added > HISTORY_LIMIT;
    return is_due ? charge_and_forget(causes, writer, now) : NULL;
}

// An import makes no commits, and a recording may fall behind.
static struct error *keep_up(struct causes *causes, struct writer *writer, uint64_t time) {
    bool is_behind = earlier(time, SECOND) > causes->settled_at ||
                     causes->running.held.count > HELD_SAMPLES_LIMIT ||
                     causes->added > HISTORY_LIMIT;
    return is_behind ? causes_settle(causes, writer, earlier(time, SAMPLES_LAG)) : NULL;
}

struct error *causes_add(struct causes *causes, struct writer *writer, const struct event *event) {
    uint64_t kind = event->values[COLUMN_KIND], time = event_get(event, COLUMN_TSTAMP, 0);
    if (!event_has(event, COLUMN_TSTAMP) || !event_has(event, COLUMN_THREAD))
        return writer_add(writer, event);
    if (kind_is(kind, KINDS_INTERVAL)) {
        struct event slice = *event;
        uint64_t end = time + event_get(event, COLUMN_EVT_TIME, 0);
        TRY(see_interval(causes, writer, &slice,
                         earlier(end, event_get(event, COLUMN_WAIT_TIME, 0)), end, false));
        return writer_add(writer, &slice);
    }
    if (kind != KIND_WAKE && kind != KIND_CLOCK)
        return writer_add(writer, event);
    TRY(keep_up(causes, writer, time));
    causes->added++;
    if (kind == KIND_WAKE)
        return add_wake(causes, writer, *event);
    history_add_sample(&causes->history, event);
    threads_running_hold(&causes->running, event);
    return NULL;
}

struct error *causes_add_interval(struct causes *causes, struct writer *writer,
                                  const struct event *event, uint64_t began, uint64_t end) {
    struct event interval = *event;
    TRY(see_interval(causes, writer, &interval, began, end,
                     event->values[COLUMN_KIND] == KIND_WAIT));
    TRY(writer_add_interval(writer, &interval, began, end));
    return causes->added > HISTORY_LIMIT ? keep_up(causes, writer, end) : NULL;
}

void causes_see_release(struct causes *causes, const struct event *release) {
    causes->added++;
    history_add_release(&causes->history, release);
}

// With few stacks sampled, a wake-up would seldom meet one. But it gives a sleep its futex.
void causes_see_lumped(struct causes *causes, uint64_t thread, enum event_kind kind,
                       const struct event *like, uint64_t began, uint64_t end) {
    const struct event *wake =
        kind == KIND_BLOCKED ? wake_within(causes, thread, began, end) : NULL;
    if (!wake && end - began < SHORTEST_REMEMBERED)
        return;
    struct span span = {began, end, began, .awaited.kind = WAIT_KIND_COUNT, .borrows_stack = true};
    uint64_t address = wake ? event_get(wake, COLUMN_VADDR, 0) : 0;
    if (address)
        span.awaited = awaited_of(wake);
    bool is_like = like && (!wake || event_get(like, COLUMN_VADDR, 0) >> 4 == address >> 4);
    span.awaited.stack = is_like ? event_get(like, COLUMN_STACK, 0) : 0;
    if (wake && span.awaited.kind != WAIT_JOIN)
        span.weight = span.woken_weight = max_u64(causes->window_weight, 1);
    causes->added++;
    history_add_span(&causes->history, thread, kind, span);
}

struct error *causes_add_lump(struct causes *causes, struct writer *writer,
                              const struct event *lump, uint64_t end) {
    uint64_t began = lump->values[COLUMN_TSTAMP];
    if (is_chargeable(writer_catalog(writer), lump))
        blame_add_waiting(&causes->blame, lump, end - began);
    return writer_add_interval(writer, lump, began, end);
}

struct error *causes_finish(struct causes *causes, struct writer *writer) {
    TRY(threads_running_write(&causes->running, UINT64_MAX, writer));
    TRY(write_unmatched_before(causes, writer, UINT64_MAX));
    return blame_charge(&causes->blame, &causes->history, UINT64_MAX, writer);
}
