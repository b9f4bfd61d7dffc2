// A clock on a thread starts a whole period from zero, so it meets every thread at the same ages,
// and one that ends sooner never. While threads are short, those that start them get a second,
// finer clock to hand on, whose period varies by chance, and whose samples take the place of the
// first's.
#pragma once

#include "base/array.h"
#include "base/map.h"

struct short_threads { // set the first two, and zero the rest
    uint64_t clock_period, interrupt_cost;
    double exits, cpu_time; // lately
    uint64_t reviewed_at, draws;
    bool are_many;
    number_list parents;      // some that started threads since the owner last emptied it
    struct map on_fine_clock; // tid -> whether it had a fine sample since its last ordinary one
};

void short_threads_deinit(struct short_threads *threads);

// What a sample of either clock stands for; 0 when the other has counted that time.
uint64_t short_threads_weigh(struct short_threads *threads, uint32_t tid, bool is_fine,
                             uint64_t period);
void short_threads_saw_fork(struct short_threads *threads, uint32_t parent_tid);
void short_threads_saw_exit(struct short_threads *threads, uint32_t tid);
// The fine clock's period for the threads that start next, or 0 to turn it off.
uint64_t short_threads_review(struct short_threads *threads, uint64_t now);
