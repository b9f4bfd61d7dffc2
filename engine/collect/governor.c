#include "collect/governor.h"

#define WINDOW (250 * MILLISECOND)

const uint64_t switch_periods[SWITCH_GEARS] = {1, 7, 53, 401};

struct governor governor_of(double samples_per_second, uint64_t now) {
    return (struct governor){.samples = allowance_of(samples_per_second, samples_per_second / 2),
                             .window_start = now};
}

static size_t gear_for(const struct governor *governor, uint64_t switches, uint64_t time) {
    double affordable = governor->samples.per_second * (double)time / SECOND;
    size_t gear = 0;
    while (gear + 1 < SWITCH_GEARS && (double)switches > affordable * (double)switch_periods[gear])
        gear++;
    return gear;
}

void governor_update(struct governor *governor, uint64_t now, uint64_t switches) {
    struct allowance *samples = &governor->samples;
    uint64_t since_last_call = now - samples->refilled;
    allowance_refill(samples, now);
    samples->left -= (double)switches / (double)switch_periods[governor->gear];
    governor->window_switches += switches;
    if (samples->left < 0) {
        size_t needed = gear_for(governor, switches, since_last_call);
        if (needed > governor->gear)
            governor->gear = needed;
        samples->left = 0;
    } else if (now - governor->window_start >= WINDOW) {
        size_t needed = gear_for(governor, governor->window_switches, now - governor->window_start);
        if (needed < governor->gear)
            governor->gear = needed;
    } else {
        return;
    }
    governor->window_start = now;
    governor->window_switches = 0;
}
