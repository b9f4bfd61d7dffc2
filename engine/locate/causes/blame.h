// Turns waits into KIND_BLAME events. Each wait is cut into equal parts, and each part is charged
// to the culprit of one moment in it, so the charges never add up to more than the waits.
#pragma once

#include "locate/causes/history.h"
#include "store/writer.h"

struct blame {
    struct map stand_ins; // for find_culprit
    // The waiting at each place that is not charged yet. A sampled wake-up stands for others, and
    // this keeps such estimates within what was really waited.
    struct map credits;
    uint64_t charged_to, draws;
};

void blame_deinit(struct blame *blame);

// Tells of a slice of a chargeable span.
void blame_add_waiting(struct blame *blame, const struct event *slice, uint64_t length);
// Charges the waiting before `horizon` whose holder is known.
MUST_CHECK struct error *blame_charge(struct blame *blame, const struct history *history,
                                      uint64_t horizon, struct writer *writer);
