#include "collect/pacing/overdraft.h"

#include "base/clock.h"

#include <math.h>

#define FIRST_SAVED (50.0 * MILLISECOND)
#define MOST_SAVED (500.0 * MILLISECOND)   // enough to read a library's symbols
#define DEBT_PER_STEP (25.0 * MILLISECOND) // for each busy CPU

// A short recording needs all that it can get, so nothing is charged until either is reached.
#define FREE_SAMPLES 2000
#define FREE_TIME (1500 * MILLISECOND)

enum {
    THINNEST = 4
};

struct overdraft overdraft_of(double fraction, const struct running_totals *totals) {
    return (struct overdraft){fraction, FIRST_SAVED, totals->time, *totals, .one_in = 1};
}

// The thinning follows the debt, so it settles where the cost is what is allowed.
void overdraft_review(struct overdraft *overdraft, const struct running_totals *totals) {
    const struct running_totals *before = &overdraft->reviewed;
    double elapsed = (double)time_since(before->time, totals->time);
    if (elapsed == 0)
        return;
    double cpus = fmax((double)time_since(before->busy, totals->busy) / elapsed, 1);
    // On a CPU that would be idle, the recorder takes nothing from the program.
    double crowding = fmax(1 - (double)time_since(before->idle, totals->idle) / elapsed, 0);
    double cost = (double)time_since(before->in_program, totals->in_program) +
                  crowding * (double)time_since(before->recorder, totals->recorder);
    double step = DEBT_PER_STEP * cpus;
    double balance = overdraft->balance + overdraft->fraction * cpus * elapsed - cost;
    balance = fmin(fmax(balance, -(THINNEST - 1) * step), MOST_SAVED);
    if (totals->samples >= FREE_SAMPLES || totals->time - overdraft->began >= FREE_TIME)
        overdraft->balance = balance;
    overdraft->one_in = 1 + (uint64_t)fmin(fmax(ceil(-overdraft->balance / step), 0), THINNEST - 1);
    overdraft->reviewed = *totals;
}
