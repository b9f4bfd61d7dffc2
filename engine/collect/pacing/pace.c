#include "collect/pacing/pace.h"

#include "base/array.h"
#include "base/map.h"

#include <math.h>

enum {
    THINNEST = 1 << 16
};

#define ROOM_TO_STOP 0.75 // of its grant, within which a source that was thinned is whole again
#define REPAYMENT 1.25    // how much thinner it is while in debt

struct pace pace_of(struct spender *spender, uint64_t cost) {
    return (struct pace){spender, cost, .one_in = 1, .earlier_one_in = 1};
}

bool pace_set(struct pace *pace, uint64_t one_in, uint64_t now) {
    if (one_in == pace->one_in)
        return false;
    pace->earlier_one_in = pace->one_in;
    pace->one_in = one_in;
    pace->changed_at = now;
    return true;
}

// A little more, by chance, so that it does not keep in step with a cycle of the program's.
static uint64_t vary(struct pace *pace, uint64_t one_in) {
    return one_in + hash_number(pace->draws++) % (one_in / 8 + 2);
}

// A burst is paid from what was saved. Thinning begins when that is gone.
bool pace_decide(struct pace *pace, uint64_t now, double duty, uint64_t least_time_on) {
    struct spender *spender = pace->spender;
    bool is_whole = pace->one_in == 1, is_in_debt = spender->left < 0;
    bool is_flooded = is_whole ? is_in_debt : spender->left < -(int64_t)spender->most_saved;
    if (!pace->time_on || (!is_whole && !is_flooded && pace->time_on < least_time_on))
        return false;
    double demand = duty * (double)pace->events * (double)pace->cost / (double)pace->time_on;
    pace->events = pace->time_on = 0;
    if (is_whole && !is_in_debt)
        return false;
    double excess = fmin(demand / spender->grant, THINNEST);
    uint64_t one_in = 1;
    if (excess > (is_whole ? 1 : ROOM_TO_STOP))
        one_in = vary(pace, max_u64((uint64_t)ceil(excess * (is_in_debt ? REPAYMENT : 1)), 2));
    spender->is_short = one_in > 1;
    return pace_set(pace, one_in, now);
}
