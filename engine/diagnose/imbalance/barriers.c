#include "diagnose/imbalance/barriers.h"

#include "diagnose/waiting/holders.h"
#include "diagnose/words.h"

#include <inttypes.h>

#define LEAST_SHARE 0.15
#define LEAST_EXCESS 1.5 // of the slowest thread's CPU time over the others'

enum {
    THREADS_READ = 256,
    CALLERS_NAMED = 3,
};

static struct error *read_threads(const struct survey *survey, const char *clause,
                                  struct table *threads) {
    AUTO_TABLE struct table waiter = {0};
    TRY(survey_ask(survey, (struct question){clause, {"PROCESS_UID"}, "sync", 1}, &waiter));
    AUTO_FREE char *process =
        format_string("PROCESS_UID == %" PRIu64, waiter.row_count ? key_or_zero(&waiter, 0, 0) : 0);
    return survey_ask(survey, (struct question){process, {"THREAD_UID"}, "cpu,sync", THREADS_READ},
                      threads);
}

static bool first_works_most(const struct table *threads) {
    uint64_t others = 0, their_cpu = 0;
    for (size_t row = 1; row < threads->row_count; row++)
        if (cell(threads, row, 1) > cell(threads, 0, 1)) {
            others++;
            their_cpu += cell(threads, row, 0);
        }
    return others && cell(threads, 0, 0) &&
           (double)cell(threads, 0, 0) >= LEAST_EXCESS * (double)their_cpu / (double)others;
}

struct error *find_barrier_imbalance(struct survey *survey) {
    static const char *const columns[] = {"thread", "name", "cpu", "sync", NULL};
    static const char *const clause = "WAIT_KIND == WAIT_BARRIER";
    if (!survey->sync)
        return NULL;
    AUTO_TABLE struct table waits = {0};
    TRY(survey_ask(survey, (struct question){clause, .metrics = "sync,threads"}, &waits));
    if (!wait_matters(survey, total(&waits, 0), LEAST_SHARE))
        return NULL;
    AUTO_TABLE struct table threads = {0};
    TRY(read_threads(survey, clause, &threads));
    if (!first_works_most(&threads) || key_or_zero(&threads, 0, 0) == survey->serial_thread)
        return NULL;
    survey->waiting += (double)total(&waits, 0);
    uint64_t slowest = key_or_zero(&threads, 0, 0), stack;
    AUTO_FREE char *own = format_string("THREAD_UID == %" PRIu64, slowest);
    AUTO_FREE char *both = format_string("%s || %s", clause, own);
    struct finding *finding =
        survey_add_finding(survey, &imbalance_kind, (double)total(&waits, 0), both);
    finding->object = thread_phrase(survey, slowest);
    finding->report_options = copy_string("--by Thread --metrics sync,cpu");
    finding_add_value(finding, "sync", TIME_VALUE(total(&waits, 0)));
    finding_begin_exhibit(finding, "threads", "Work and waiting", columns);
    for (size_t row = 0; row < threads.row_count; row++)
        FINDING_ADD_ROW(finding, ID_VALUE(key_or_zero(&threads, row, 0)),
                        text_value(thread_name(survey, key_or_zero(&threads, row, 0))),
                        TIME_VALUE(cell(&threads, row, 0)), TIME_VALUE(cell(&threads, row, 1)));
    TRY(exhibit_code(survey, finding, "What the slowest thread does", own, "cpu", &stack));
    AUTO_FREE char *place = stack ? callers_phrase(survey->catalog, stack, CALLERS_NAMED) : NULL;
    text_format(&finding->summary, "%s waited %s at barriers, while %s did %.0f%% of the work%s%s.",
                show_counted(total(&waits, 1), "thread").text, show_duration(total(&waits, 0)).text,
                finding->object,
                100 * fraction((double)cell(&threads, 0, 0), (double)total(&threads, 0)),
                place ? ", most of it in " : "", place ?: "");
    text_add(&finding->advice, "Divide the work between barriers evenly, or hand it out in small "
                               "pieces from a queue, as OpenMP's schedule(dynamic) does.");
    return NULL;
}
