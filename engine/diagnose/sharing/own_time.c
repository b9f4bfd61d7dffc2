// On an overloaded machine threads seldom run at once, though they would if they could. So the
// gaps between a thread's samples are measured by a clock that stops while it waits for a CPU.
#include "diagnose/intervals.h"
#include "diagnose/sharing/lines.h"

struct lapse { // so much of the thread's time up to `end` was spent preempted
    uint64_t thread, end, so_far;
};

static int compare_lapses(const void *left_item, const void *right_item) {
    const struct lapse *left = left_item, *right = right_item;
    return THREE_WAY(left->thread, right->thread) ?: THREE_WAY(left->end, right->end);
}

static uint64_t preempted_before(const struct lapse *lapses, size_t count,
                                 const struct line_sample *sample) {
    struct lapse moment = {sample->thread, sample->time};
    size_t low = COUNT_LEADING(lapse, lapses, count, compare_lapses(lapse, &moment) <= 0);
    return low && lapses[low - 1].thread == sample->thread ? lapses[low - 1].so_far : 0;
}

struct error *discount_preemption(const struct survey *survey, struct line_sample *samples,
                                  size_t count) {
    AUTO_ARRAY interval_list intervals = {0};
    TRY(intervals_collect(survey, "KIND == KIND_PREEMPTED && WAIT_TIME >= 1ms", &intervals));
    AUTO_ARRAY ARRAY(struct lapse) lapses = {0};
    CLEANUP(map_deinit) struct map so_far = {0};
    ARRAY_EACH(interval, &intervals) {
        uint64_t *sum = &map_insert(&so_far, interval->thread, 0, NULL)->number;
        *sum += interval->end - interval->start;
        ARRAY_PUSH(&lapses, (struct lapse){interval->thread, interval->end, *sum});
    }
    ARRAY_SORT(&lapses, compare_lapses);
    EACH(sample, samples, count)
        sample->own_time -=
            min_u64(preempted_before(lapses.items, lapses.count, sample), sample->time);
    return NULL;
}
