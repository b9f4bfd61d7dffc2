#include "collect/pacing/short_threads.h"

#include "base/array.h"
#include "base/clock.h"

#include <math.h>

#define MEMORY (250.0 * MILLISECOND)
#define FINEST_PERIOD (30 * MICROSECOND)

enum {
    FEWEST_EXITS = 4,
    SAMPLES_IN_A_LIFE = 10,     // threads that get fewer are short
    INTERRUPTS_IN_A_PERIOD = 4, // would fit in the finest
    MOST_PARENTS = 32,
    REMEMBERED_THREADS = 65536,
};

void short_threads_deinit(struct short_threads *threads) {
    map_deinit(&threads->on_fine_clock);
    ARRAY_FREE(&threads->parents);
}

// A sample stands for half a period on each side of it, and the first also for the half before
// that.
static uint64_t weigh_fine(struct short_threads *threads, uint32_t tid, uint64_t period) {
    bool is_first;
    if (threads->on_fine_clock.count == REMEMBERED_THREADS)
        map_deinit(&threads->on_fine_clock);
    map_insert(&threads->on_fine_clock, tid, 0, &is_first)->number = true;
    return is_first ? period + period / 2 : period;
}

static uint64_t weigh_ordinary(struct short_threads *threads, uint32_t tid, uint64_t period) {
    struct map_entry *entry = map_find(&threads->on_fine_clock, tid, 0);
    if (!entry || !entry->number)
        return period;
    entry->number = false;
    return 0;
}

uint64_t short_threads_weigh(struct short_threads *threads, uint32_t tid, bool is_fine,
                             uint64_t period) {
    period = is_fine ? weigh_fine(threads, tid, period) : weigh_ordinary(threads, tid, period);
    threads->cpu_time += (double)period;
    return period;
}

static size_t place_of_parent(const struct short_threads *threads, uint32_t tid) {
    size_t place = 0;
    while (place < threads->parents.count && threads->parents.items[place] != tid)
        place++;
    return place;
}

void short_threads_saw_fork(struct short_threads *threads, uint32_t parent_tid) {
    size_t place = place_of_parent(threads, parent_tid);
    if (place == threads->parents.count && place < MOST_PARENTS)
        ARRAY_PUSH(&threads->parents, parent_tid);
}

void short_threads_saw_exit(struct short_threads *threads, uint32_t tid) {
    size_t place = place_of_parent(threads, tid);
    if (place < threads->parents.count)
        threads->parents.items[place] = threads->parents.items[--threads->parents.count];
    threads->exits++;
    map_remove(&threads->on_fine_clock, tid, 0);
}

uint64_t short_threads_review(struct short_threads *threads, uint64_t now) {
    double kept = exp(-(double)time_since(threads->reviewed_at, now) / MEMORY);
    uint64_t finest = max_u64(FINEST_PERIOD, INTERRUPTS_IN_A_PERIOD * threads->interrupt_cost);
    double slack = threads->are_many ? 2 : 1; // so that it does not flap
    double fitting = threads->cpu_time / fmax(threads->exits, 1) / SAMPLES_IN_A_LIFE;
    threads->are_many = threads->exits * slack >= FEWEST_EXITS &&
                        fitting < slack * (double)threads->clock_period &&
                        2 * finest <= threads->clock_period;
    threads->exits *= kept;
    threads->cpu_time *= kept;
    threads->reviewed_at = now;
    if (!threads->are_many)
        return 0;
    // From it to twice it, and always below the ordinary clock's.
    uint64_t least = min_u64(max_u64((uint64_t)fitting * 2 / 3, finest), threads->clock_period / 2);
    return least + hash_number(threads->draws++) % least;
}
