#include "locate/causes/history.h"

#include <string.h>

enum {
    LATENESS_LIMIT = 256 // an item that belongs further back than this is left out
};

// Events come nearly in order of time.
#define INSERT_IN_ORDER(list, key, ...)                                                            \
    do {                                                                                           \
        __typeof__(*(list)->items) new_ = __VA_ARGS__;                                             \
        size_t later_ = 0, count_ = (list)->count;                                                 \
        while (later_ < min_u64(count_, LATENESS_LIMIT) &&                                         \
               (list)->items[count_ - later_ - 1].key > new_.key)                                  \
            later_++;                                                                              \
        if (later_ < LATENESS_LIMIT) {                                                             \
            ARRAY_PUSH(list, new_);                                                                \
            __typeof__((list)->items) place_ = (list)->items + count_ - later_;                    \
            memmove(place_ + 1, place_, later_ * sizeof new_);                                     \
            *place_ = new_;                                                                        \
        }                                                                                          \
    } while (0)

// Only once a good part is old, so that little is moved.
#define DROP_BEFORE(list, key, limit)                                                              \
    ({                                                                                             \
        size_t old_ = ARRAY_COUNT_LEADING(item_, list, item_->key < (limit));                      \
        old_ = old_ >= (list)->count / 4 ? old_ : 0;                                               \
        (list)->count -= old_;                                                                     \
        if (old_)                                                                                  \
            memmove((list)->items, (list)->items + old_, (list)->count * sizeof *(list)->items);   \
        (list)->count;                                                                             \
    })

struct awaited awaited_of(const struct event *event) {
    return (struct awaited){.address = event_get(event, COLUMN_VADDR, 0),
                            .space = event_get(event, COLUMN_SPACE, 0),
                            .mapping = event_get(event, COLUMN_MAPPING, 0),
                            .datum = event_get(event, COLUMN_DATUM, 0),
                            .block = event_get(event, COLUMN_BLOCK, 0),
                            .stack = event_get(event, COLUMN_STACK, 0),
                            .kind = event_get(event, COLUMN_WAIT_KIND, WAIT_KIND_COUNT)};
}

void awaited_stamp(const struct awaited *awaited, struct event *event) {
    event_set_id(event, COLUMN_WAITER_STACK, awaited->stack);
    if (awaited->kind != WAIT_KIND_COUNT)
        event_set(event, COLUMN_WAIT_KIND, awaited->kind);
    if (!awaited->address)
        return;
    event_set(event, COLUMN_VADDR, awaited->address);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    event_set_id(event, COLUMN_SPACE, awaited->space);
    event_set_id(event, COLUMN_MAPPING, awaited->mapping);
    event_set_id(event, COLUMN_DATUM, awaited->datum);
    event_set_id(event, COLUMN_BLOCK, awaited->block);
}

static void destroy_thread(void *item) {
    struct thread_history *thread = item;
    ARRAY_FREE(&thread->samples);
    ARRAY_FREE(&thread->off_cpu);
    ARRAY_FREE(&thread->calls);
    ARRAY_FREE(&thread->woken);
    free(thread);
}

static void destroy_releases(void *item) {
    ARRAY_FREE((wake_up_list *)item);
    free(item);
}

void history_deinit(struct history *history) {
    for (struct map_entry *entry = NULL; (entry = map_next(&history->threads, entry));)
        destroy_thread(entry->pointer);
    for (struct map_entry *entry = NULL; (entry = map_next(&history->releases, entry));)
        destroy_releases(entry->pointer);
    map_deinit(&history->threads);
    map_deinit(&history->releases);
}

struct thread_history *history_of_thread(const struct history *history, uint64_t thread) {
    const struct map_entry *entry = map_find(&history->threads, thread, 0);
    return entry ? entry->pointer : NULL;
}

const wake_up_list *history_of_lock(const struct history *history, const struct awaited *awaited) {
    const struct map_entry *entry = map_find(&history->releases, awaited->space, awaited->address);
    return entry ? entry->pointer : NULL;
}

static struct thread_history *follow(struct history *history, uint64_t thread) {
    struct map_entry *entry = map_insert(&history->threads, thread, 0, NULL);
    if (!entry->pointer) {
        entry->pointer = NEW(struct thread_history);
        ((struct thread_history *)entry->pointer)->thread = thread;
    }
    return entry->pointer;
}

void history_add_sample(struct history *history, const struct event *sample) {
    struct thread_history *thread = follow(history, sample->values[COLUMN_THREAD]);
    INSERT_IN_ORDER(&thread->samples, time,
                    {sample->values[COLUMN_TSTAMP], event_get(sample, COLUMN_STACK, 0)});
    history->sample_period = event_get(sample, COLUMN_PERIOD, 1);
}

struct span span_of(const struct event *event, uint64_t began, uint64_t end) {
    bool names_owner = event_get(event, COLUMN_HOLDER_SEEN, SEEN_COUNT) == SEEN_OWNING;
    return (struct span){.start = began,
                         .end = end,
                         .charged_to = event->values[COLUMN_TSTAMP],
                         .awaited = awaited_of(event),
                         .owner = names_owner ? event_get(event, COLUMN_HOLDER, 0) : 0};
}

void history_add_span(struct history *history, uint64_t thread, enum event_kind kind,
                      struct span span) {
    struct thread_history *past = follow(history, thread);
    span_list *spans = kind_is(kind, KINDS_OFF_CPU) ? &past->off_cpu : &past->calls;
    span.is_preemption = kind == KIND_PREEMPTED;
    struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (!last || last->start != span.start) {
        INSERT_IN_ORDER(spans, start, span);
        return;
    }
    if (last->weight)
        span.charged_to = last->charged_to;
    span.owner = span.owner ?: last->owner;
    *last = span;
}

// The agent's are sampled with their waits, which have the weight.
static struct wake_up wake_up_of(const struct event *wake) {
    enum holder_seen seen = event_get(wake, COLUMN_HOLDER_SEEN, SEEN_RELEASING);
    uint64_t weight = seen == SEEN_WAKING ? event_get(wake, COLUMN_PERIOD, 1) : 1;
    return (struct wake_up){wake->values[COLUMN_TSTAMP], wake->values[COLUMN_THREAD],
                            event_get(wake, COLUMN_STACK, 0), min_u64(weight, UINT32_MAX), seen};
}

void history_add_wake_up(struct history *history, const struct event *wake) {
    struct thread_history *waiter = follow(history, wake->values[COLUMN_WAITER]);
    INSERT_IN_ORDER(&waiter->woken, time, wake_up_of(wake));
}

void history_drop_wake_up(struct history *history, const struct event *wake) {
    wake_up_list *woken = &follow(history, wake->values[COLUMN_WAITER])->woken;
    if (woken->count && woken->items[woken->count - 1].time == wake->values[COLUMN_TSTAMP])
        woken->count--;
}

void history_add_release(struct history *history, const struct event *wake) {
    struct awaited awaited = awaited_of(wake);
    if (!awaited.address || wake_up_of(wake).weight != 1)
        return;
    struct map_entry *entry = map_insert(&history->releases, awaited.space, awaited.address, NULL);
    if (!entry->pointer)
        entry->pointer = NEW(wake_up_list);
    wake_up_list *releases = entry->pointer;
    INSERT_IN_ORDER(releases, time, wake_up_of(wake));
}

static size_t trim_thread(void *item, uint64_t time) {
    struct thread_history *thread = item;
    return DROP_BEFORE(&thread->samples, time, time) + DROP_BEFORE(&thread->off_cpu, end, time) +
           DROP_BEFORE(&thread->calls, end, time) + DROP_BEFORE(&thread->woken, time, time);
}

static size_t trim_releases(void *item, uint64_t time) {
    return DROP_BEFORE((wake_up_list *)item, time, time);
}

static size_t trim_all(struct map *map, uint64_t time, size_t (*trim)(void *, uint64_t),
                       void (*destroy)(void *)) {
    struct map kept = {0};
    size_t total = 0;
    for (struct map_entry *entry = NULL; (entry = map_next(map, entry));) {
        size_t left = trim(entry->pointer, time);
        if (left)
            map_insert(&kept, entry->key, entry->subkey, NULL)->pointer = entry->pointer;
        else
            destroy(entry->pointer);
        total += left;
    }
    map_deinit(map);
    *map = kept;
    return total;
}

size_t history_forget_before(struct history *history, uint64_t time) {
    return trim_all(&history->threads, time, trim_thread, destroy_thread) +
           trim_all(&history->releases, time, trim_releases, destroy_releases);
}

const struct span *span_at(const span_list *spans, uint64_t time) {
    size_t begun = ARRAY_COUNT_LEADING(span, spans, span->start <= time);
    return begun && time < spans->items[begun - 1].end ? &spans->items[begun - 1] : NULL;
}

const struct wake_up *first_wake_up(const wake_up_list *list, uint64_t from, uint64_t to) {
    if (!list)
        return NULL;
    size_t before = ARRAY_COUNT_LEADING(wake, list, wake->time < from);
    return before < list->count && list->items[before].time <= to ? &list->items[before] : NULL;
}

const struct wake_up *last_wake_up(const wake_up_list *list, uint64_t from, uint64_t to) {
    if (!list)
        return NULL;
    size_t until = ARRAY_COUNT_LEADING(wake, list, wake->time <= to);
    return until && list->items[until - 1].time >= from ? &list->items[until - 1] : NULL;
}
