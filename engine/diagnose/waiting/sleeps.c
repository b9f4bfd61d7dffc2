#include "diagnose/waiting/sleeps.h"

enum {
    ELSEWHERE,
    HERE,
    UNSEEN,
    PLACES
};

struct thread_sleeps {
    double time[PLACES], count[PLACES];
};

struct error *estimate_sleeps(const struct survey *survey, const char *clause,
                              struct sleeps *sleeps) {
    AUTO_FREE char *place =
        format_string(LACKS_PLACE " ? %d : KNOWN(%s) && (%s)", UNSEEN, clause, clause);
    AUTO_TABLE struct table table = {0};
    TRY(survey_ask(survey,
                   (struct question){"KIND == KIND_BLOCKED",
                                     {"THREAD_UID", place, "WAIT_TIME == EVT_TIME ? PERIOD : 0"},
                                     "blocked,events"},
                   &table));
    CLEANUP(map_free_pointers) struct map threads = {0};
    for (size_t row = 0; row < table.row_count; row++) {
        struct map_entry *entry = map_insert(&threads, key_or_zero(&table, row, 0), 0, NULL);
        struct thread_sleeps *thread = entry->pointer = entry->pointer ?: NEW(struct thread_sleeps);
        uint64_t where = key_or_zero(&table, row, 1);
        thread->time[where] += (double)cell(&table, row, 0);
        thread->count[where] += (double)cell(&table, row, 1) * (double)key_or_zero(&table, row, 2);
    }
    *sleeps = (struct sleeps){0};
    for (struct map_entry *entry = NULL; (entry = map_next(&threads, entry));) {
        const struct thread_sleeps *thread = entry->pointer;
        double part = fraction(thread->time[HERE], thread->time[HERE] + thread->time[ELSEWHERE]);
        sleeps->time += thread->time[HERE] + part * thread->time[UNSEEN];
        sleeps->count += thread->count[HERE] + part * thread->count[UNSEEN];
        sleeps->threads += part > 0;
    }
    return NULL;
}
