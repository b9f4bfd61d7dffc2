#include "diagnose/waiting/round_trips.h"

#include "diagnose/code_places.h"
#include "runtimes/kernel/calls.h"

#include <inttypes.h>

enum {
    FRAMES_TRIED = 4,
    MOST_FOR_EACH_SEND = 40, // samples under the function, lest a rare send count
};

#define MOST_WORK 0.25 // of the sleepers' time in user code

struct error *look_for_round_trip(const struct survey *survey, const char *sleepers, uint64_t stack,
                                  enum round_trip *trip) {
    *trip = TRIP_NONE;
    AUTO_ARRAY frame_list frames = {0};
    own_frames(survey->catalog, stack, &frames);
    for (size_t i = 0; i + 1 < frames.count && i < FRAMES_TRIED && *trip != TRIP_SEEN; i++) {
        AUTO_FREE char *inside =
            format_string("%" PRIu64 " SOME IN STACK", frames.items[i].function);
        AUTO_TABLE struct table parts = {0};
        TRY(survey_ask(
            survey,
            (struct question){sleepers, {inside, "SYSCALL_ID", "IS_KERNEL"}, "cpu,events,samples"},
            &parts));
        uint64_t sent[2] = {0}, samples = 0, work[2] = {0};
        for (size_t row = 0; row < parts.row_count; row++) {
            bool is_inside = key_or_zero(&parts, row, 0);
            const char *call = catalog_syscall(survey->catalog, key_or_zero(&parts, row, 1))->name;
            sent[is_inside] += *call && is_among(call, sending_calls) ? cell(&parts, row, 1) : 0;
            samples += is_inside ? cell(&parts, row, 2) : 0;
            work[is_inside] += key_or_zero(&parts, row, 2) ? 0 : cell(&parts, row, 0);
        }
        if ((double)work[true] >= MOST_WORK * (double)(work[true] + work[false]))
            break;
        if (sent[true] && sent[true] * MOST_FOR_EACH_SEND >= samples)
            *trip = TRIP_SEEN;
        else if (samples < MOST_FOR_EACH_SEND &&
                 sent[false] * MOST_FOR_EACH_SEND < total(&parts, 2))
            *trip = TRIP_IN_DOUBT;
    }
    return NULL;
}
