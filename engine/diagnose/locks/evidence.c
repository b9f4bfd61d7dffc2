#include "diagnose/locks/evidence.h"

#include "diagnose/waiting/stack_groups.h"

enum {
    PLACES_READ = 256,
    LEAST_SAMPLED_WAITS = 4,
    CONVOY = 3, // beside so many times as much routine waiting, the rest is mostly behind that
};

#define LONG_MEAN_WAIT MILLISECONDS(5)

struct error *telling_waits(const struct survey *survey, const char *clause, uint64_t *time) {
    AUTO_ARRAY number_list places = {0};
    if (survey->idle)
        TRY(costliest_values(survey, "WAIT_KIND == WAIT_CONDITION", "INSTRUCTION", "idle",
                             PLACES_READ, &places));
    AUTO_FREE char *among = among_clause("INSTRUCTION", &places);
    AUTO_FREE char *at_condition = format_string("KNOWN(INSTRUCTION) && %s", among);
    AUTO_TABLE struct table sorts = {0};
    TRY(survey_ask(survey,
                   (struct question){clause,
                                     {at_condition, "KNOWN(PERIOD) && PERIOD > 1 && !IS_POLLED"},
                                     "sync,waits,events"},
                   &sorts));
    uint64_t routine = 0;
    *time = 0;
    for (size_t row = 0; row < sorts.row_count; row++) {
        uint64_t sync = cell(&sorts, row, 0), mean = sync / max_u64(cell(&sorts, row, 1), 1);
        bool is_routine = key_or_zero(&sorts, row, 0) && mean < LONG_MEAN_WAIT;
        bool is_guess = key_or_zero(&sorts, row, 1) && cell(&sorts, row, 2) < LEAST_SAMPLED_WAITS;
        *time += is_routine || is_guess ? 0 : sync;
        routine += is_routine ? sync : 0;
    }
    if (routine > CONVOY * *time)
        *time /= CONVOY;
    return NULL;
}
