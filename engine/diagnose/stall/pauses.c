#include "diagnose/stall/pauses.h"

#include <inttypes.h>

enum {
    TOGETHER = 8 // threads go on together when the steps between them are so many times shorter
};

void pause_deinit(struct pause *pause) {
    ARRAY_FREE(&pause->threads);
    ARRAY_FREE(&pause->seen_sleepers);
}

void pause_list_deinit(pause_list *pauses) {
    ARRAY_EACH(pause, pauses)
        pause_deinit(pause);
    ARRAY_FREE(pauses);
}

typedef ARRAY(const struct interval *) waiter_list; // the last to resume first

static void try_pause(const waiter_list *waiters, uint64_t after, uint64_t end,
                      pause_list *pauses) {
    struct pause pause = {.end = end, .first_wait = end};
    AUTO_ARRAY number_list steps = {0};
    uint64_t later = 0;
    ARRAY_EACH(item, waiters) {
        const struct interval *wait = *item;
        if (end - wait->start < MILLISECONDS(SHORTEST_PAUSE_MS) / 2)
            continue;
        if (pause.threads.count)
            ARRAY_PUSH(&steps, later - wait->end);
        later = wait->end;
        pause.first_wait = min_u64(pause.first_wait, wait->start);
        pause.last_resumed = max_u64(pause.last_resumed, wait->end);
        ARRAY_PUSH(&pause.threads, wait->thread);
    }
    pause.start = max_u64(after, pause.first_wait);
    ARRAY_SORT(&steps, compare_numbers);
    ARRAY_SORT(&pause.threads, compare_numbers);
    if (steps.count && end - pause.start >= MILLISECONDS(SHORTEST_PAUSE_MS) &&
        steps.items[steps.count / 2] <= (end - pause.start) / TOGETHER)
        ARRAY_PUSH(pauses, pause);
    else
        ARRAY_FREE(&pause.threads);
}

static int compare_pauses(const void *left, const void *right) {
    return THREE_WAY(((const struct pause *)left)->end, ((const struct pause *)right)->end);
}

// Goes back in time, keeping the waits that end later and may have begun already.
void pauses_find(const struct interval *waits, size_t count, pause_list *pauses) {
    AUTO_ARRAY waiter_list waiters = {0};
    for (size_t at = count; at-- > 0;) {
        ARRAY_PUSH(&waiters, &waits[at]);
        uint64_t after = at ? waits[at - 1].end : 0, end = waits[at].end;
        if (end - after < MILLISECONDS(SHORTEST_PAUSE_MS))
            continue;
        size_t kept = 0;
        ARRAY_EACH(wait, &waiters)
            if ((*wait)->start < end)
                waiters.items[kept++] = *wait;
        waiters.count = kept;
        try_pause(&waiters, after, end, pauses);
    }
    ARRAY_SORT(pauses, compare_pauses);
}

struct pause *pause_at(const pause_list *pauses, uint64_t time) {
    size_t low = ARRAY_COUNT_LEADING(pause, pauses, pause->end < time);
    return low < pauses->count && pauses->items[low].start <= time ? &pauses->items[low] : NULL;
}

uint64_t paused_time(const pause_list *pauses) {
    uint64_t time = 0;
    ARRAY_EACH(pause, pauses)
        time += pause->end - pause->start;
    return time;
}

char *time_clause(const pause_list *pauses, bool with_queue) {
    AUTO_TEXT struct text clause = {0};
    size_t count = min_u64(pauses->count, PAUSES_LISTED);
    for (size_t i = 0; i < count; i++) {
        const struct pause *pause = &pauses->items[i];
        const struct pause *last = i + 1 == count ? &pauses->items[pauses->count - 1] : pause;
        uint64_t from = pause->start, to = last->end;
        if (with_queue) {
            from = min_u64(pause->first_wait, pause->cause.start ?: from);
            to = last->last_resumed;
        }
        text_format(&clause, "%s%" PRIu64 "ms..%" PRIu64 "ms", i ? "," : "TSTAMP IN (",
                    from / MILLISECONDS(1), to / MILLISECONDS(1) + 1);
    }
    text_add(&clause, ")");
    return text_take(&clause);
}
