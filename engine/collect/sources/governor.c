#include "collect/sources/governor.h"

#define WINDOW (250 * MILLISECOND)

struct governor governor_of(double samples_per_second, uint64_t now) {
    return (struct governor){.samples = allowance_of(samples_per_second, samples_per_second),
                             .window_start = now};
}

// A burst is paid from what was saved. The storm is over after a window well within the allowance.
bool governor_update(struct governor *governor, uint64_t now, uint64_t switches) {
    struct allowance *samples = &governor->samples;
    bool was_in_storm = governor->in_storm;
    allowance_refill(samples, now);
    governor->window_switches += switches;
    if (!was_in_storm) {
        samples->left -= (double)switches;
        governor->in_storm = samples->left < 0;
    } else if (now - governor->window_start >= WINDOW) {
        double affordable = samples->per_second * (double)(now - governor->window_start) / SECOND;
        governor->in_storm = (double)governor->window_switches > affordable * 3 / 4;
    } else {
        return false;
    }
    if (samples->left < 0)
        samples->left = 0;
    governor->window_start = now;
    governor->window_switches = 0;
    return governor->in_storm != was_in_storm;
}
