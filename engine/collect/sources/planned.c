// The events that the hardware planner chose: memory samples, and counters.
#include "base/clock.h"
#include "collect/hardware/planner.h"
#include "collect/sources/table.h"
#include "locate/addresses.h"

static void take(struct locator *locator, const struct source_sample *sample,
                 struct sighting *sighting) {
    const struct planned_event *planned = sample->source->planned;
    if (!planned_event_convert(planned, sample->record, &sighting->event))
        return;
    event_set(&sighting->event, COLUMN_PERIOD, sample->period);
    if (planned->derives_address)
        locate_timed_sample(locator, sighting);
    else
        locate_sample(locator, sighting, sample->record->misc & PERF_RECORD_MISC_EXACT_IP);
}

const struct source_type planned_source = {
    .name = "chosen events",
    .take = take,
    .program_cost = 3 * MICROSECOND,
    .recorder_cost = 5 * MICROSECOND,
};
