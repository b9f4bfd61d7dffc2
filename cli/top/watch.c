#include "top/watch.h"

#include "base/clock.h"
#include "diagnose/diagnose.h"
#include "query/filter.h"
#include "store/facts.h"
#include "views/timeline.h"

#include <inttypes.h>
#include <string.h>

// Each task rests for this many times the CPU time that it took: together under 1.6% of a CPU.
enum {
    TABLE_REST = 100,
    DIAGNOSIS_REST = 170,
};

#define LEAST_TABLE_INTERVAL SECOND
#define LEAST_DIAGNOSIS_INTERVAL (2 * SECOND)

bool watch_is_live(const struct watch *watch) {
    for (uint64_t expid = 1; expid <= watch->reading.files.count; expid++)
        if (!fact_number(analysis_catalog(watch->reading.analysis), expid, FACT_COMPLETE, 0))
            return true;
    return false;
}

uint64_t watch_end(const struct watch *watch) {
    return recorded_time_range(watch->reading.analysis).to;
}

static char *filter_in_window(const struct watch *watch, const char *filter) {
    uint64_t end = watch_end(watch);
    if (watch->shows_all || end <= watch->window)
        return copy_string(filter);
    AUTO_FREE char *recent = format_string("TSTAMP >= %" PRIu64, end - watch->window);
    return filter_compose(filter, FILTER_AND, recent);
}

// The selection stays on its row as the rows change places.
static void show_table(struct watch *watch, struct table table) {
    AUTO_FREE char *selected = watch->selected && watch->selected < watch->table.row_count
                                   ? table_row_clause(&watch->table, watch->selected)
                                   : NULL;
    watch->selected = 0;
    for (size_t row = 0; selected && row < table.row_count; row++) {
        AUTO_FREE char *clause = table_row_clause(&table, row);
        watch->selected = strcmp(clause, selected) == 0 ? row : watch->selected;
    }
    table_deinit(&watch->table);
    watch->table = table;
}

static struct error *make_table(struct watch *watch, const char *by, const char *filter,
                                const char *metrics) {
    if (*filter)
        TRY(analysis_check(watch->reading.analysis, filter)); // alone, for its caret
    AUTO_FREE char *recent = filter_in_window(watch, filter);
    struct query query = {recent, .metrics = metrics, .limit = watch->most_rows};
    CLEANUP(string_list_deinit) string_list objects = {0};
    TRY(split_objects(by, &objects, &query));
    struct table table;
    TRY(query_run(watch->reading.analysis, &query, &table));
    show_table(watch, table);
    return NULL;
}

static void forget_diagnosis(struct watch *watch) {
    watch->is_diagnosed = false;
    watch->diagnosis_pace.due = 0;
}

static void question_deinit(struct question *question) {
    free(question->by);
    free(question->filter);
    free(question->metrics);
}

struct error *watch_ask(struct watch *watch, const char *by, const char *filter,
                        const char *metrics) {
    struct question before = watch->questions.count ? *watch_question(watch) : (struct question){0};
    by = by ?: before.by;
    filter = filter ?: before.filter;
    metrics = !metrics ? before.metrics : *metrics ? metrics : NULL;
    TRY(make_table(watch, by, filter, metrics));
    ARRAY_PUSH(&watch->questions, (struct question){copy_string(by), copy_string(filter),
                                                    metrics ? copy_string(metrics) : NULL});
    if (before.filter && strcmp(filter, before.filter) != 0)
        forget_diagnosis(watch);
    return NULL;
}

static struct error *remake_table(struct watch *watch) {
    const struct question *question = watch_question(watch);
    return make_table(watch, question->by, question->filter, question->metrics);
}

struct error *watch_answer(struct watch *watch) {
    forget_diagnosis(watch);
    return remake_table(watch);
}

struct error *watch_undo(struct watch *watch) {
    if (watch->questions.count == 1)
        return error_usage("there is nothing to undo");
    CLEANUP(question_deinit)
    struct question undone = watch->questions.items[--watch->questions.count];
    return strcmp(undone.filter, watch_question(watch)->filter) != 0 ? watch_answer(watch)
                                                                     : remake_table(watch);
}

static struct error *read_again(struct watch *watch) {
    TRY(reading_reopen(watch->call, &watch->reading));
    TRY(analysis_set_limits(watch->reading.analysis, 1, 0)); // the other CPUs are the program's
    if (!watch_is_live(watch))
        watch->diagnosis_pace.due = 0;
    return remake_table(watch);
}

static struct error *diagnose_again(struct watch *watch) {
    AUTO_FREE char *recent = filter_in_window(watch, watch_question(watch)->filter);
    diagnosis_deinit(&watch->diagnosis);
    watch->diagnosis = (struct diagnosis){0};
    watch->is_diagnosed = false;
    TRY(diagnose(watch->reading.analysis, &(struct diagnose_request){recent}, &watch->diagnosis));
    watch->is_diagnosed = true;
    watch->diagnosed_at = watch_end(watch);
    return NULL;
}

static uint64_t own_cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

static void run_paced(struct watch *watch, struct error *(*task)(struct watch *), struct pace *pace,
                      uint64_t least, uint64_t rest) {
    uint64_t before = own_cpu_time();
    watch_tell(watch, task(watch));
    pace->interval = max_u64(least, (own_cpu_time() - before) * rest);
    pace->due = monotonic_now() + pace->interval;
}

bool watch_update(struct watch *watch) {
    uint64_t now = monotonic_now();
    bool is_reading = !watch->is_paused && watch_is_live(watch) && now >= watch->table_pace.due;
    if (is_reading)
        run_paced(watch, read_again, &watch->table_pace, LEAST_TABLE_INTERVAL, TABLE_REST);
    bool is_diagnosing =
        !watch->diagnosis_pace.due || (is_reading && now >= watch->diagnosis_pace.due);
    if (is_diagnosing)
        run_paced(watch, diagnose_again, &watch->diagnosis_pace, LEAST_DIAGNOSIS_INTERVAL,
                  DIAGNOSIS_REST);
    return is_reading || is_diagnosing;
}

void watch_tell(struct watch *watch, struct error *error) {
    if (!error)
        return;
    free(watch->message);
    watch->message = copy_substring(error->message, strcspn(error->message, "\n"));
    error_destroy(error);
}

void watch_deinit(struct watch *watch) {
    ARRAY_EACH(question, &watch->questions)
        question_deinit(question);
    ARRAY_FREE(&watch->questions);
    table_deinit(&watch->table);
    diagnosis_deinit(&watch->diagnosis);
    reading_deinit(&watch->reading);
    free(watch->message);
}
