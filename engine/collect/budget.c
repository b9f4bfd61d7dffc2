#include "collect/budget.h"

#include "base/clock.h"

#include <assert.h>
#include <math.h>

#define MEMORY (250.0 * MILLISECOND) // of the rate of spending

// What one naming thread can take. Beyond it the budget stops growing with the program.
#define MOST_BUSY_CPUS 16.0

#define SLOWED_SWITCH_COST (4.0 * MICROSECOND)

struct spender *budget_add(struct budget *budget, const char *name, double share,
                           uint64_t most_saved) {
    assert(budget->count < BUDGET_SPENDER_LIMIT);
    struct spender *spender = &budget->spenders[budget->count++];
    *spender = (struct spender){name, share, most_saved, .left = (int64_t)most_saved};
    return spender;
}

void spender_charge(struct spender *spender, uint64_t cost) {
    spender->left -= (int64_t)cost;
    spender->spent += cost;
}

bool spender_take(struct spender *spender, uint64_t cost) {
    if (spender->is_barred)
        return false;
    bool can_afford = spender->left >= (int64_t)cost;
    spender->is_short = !can_afford;
    if (can_afford)
        spender_charge(spender, cost);
    return can_afford;
}

static void follow_spending(struct spender *spender, double elapsed) {
    uint64_t spent = spender->spent;
    double rate = (double)(spent - spender->spent_before) / elapsed;
    spender->spending += (rate - spender->spending) * fmin(elapsed / MEMORY, 1);
    spender->spent_before = spent;
}

// A debt is bounded too, so that one flood does not silence its source for long.
static void pay(struct spender *spender, double elapsed, double cpus) {
    double most = (double)spender->most_saved * cpus, left = (double)spender->left;
    double wanted = fmax(fmin(left + spender->grant * elapsed, most), -most);
    spender->left += (int64_t)(wanted - left);
}

void budget_review(struct budget *budget, uint64_t now, double busy_cpus, uint64_t divisor) {
    double elapsed = budget->reviewed_at ? (double)time_since(budget->reviewed_at, now) : 0;
    double cpus = fmin(fmax(busy_cpus, 1), MOST_BUSY_CPUS);
    double whole = budget->fraction * cpus / (double)divisor, wanted = 0;
    budget->reviewed_at = now;
    for (struct spender *spender = budget->spenders; spender < budget->spenders + budget->count;
         spender++) {
        if (elapsed > 0)
            follow_spending(spender, elapsed);
        spender->is_barred =
            spender->slows_switches && budget->switch_rate * SLOWED_SWITCH_COST > budget->fraction;
        double most = spender->share * whole;
        wanted += spender->is_short && !spender->is_barred ? most : fmin(spender->spending, most);
    }
    double squeeze = wanted > whole ? whole / wanted : 1;
    for (size_t index = 0; index < budget->count; index++) {
        budget->spenders[index].grant = budget->spenders[index].share * whole * squeeze;
        pay(&budget->spenders[index], elapsed, cpus);
    }
}
