#include "views/timeline_events.h"

#include "query/filter.h"
#include "store/facts.h"

#include <inttypes.h>

struct time_range recorded_time_range(const struct analysis *analysis) {
    const struct experiment *experiment = analysis_experiment(analysis);
    const struct catalog *catalog = analysis_catalog(analysis);
    struct column_summary times = experiment_column(experiment, COLUMN_TSTAMP);
    if (!times.known)
        return (struct time_range){0};
    struct time_range range = {times.min, add_saturating(times.max, 1)};
    for (uint64_t expid = 1; expid <= experiment_file_count(experiment); expid++)
        range.to = max_u64(range.to, fact_number(catalog, expid, FACT_DURATION, 0));
    // An axis that starts at 0 reads best, unless most of it would be empty.
    if (range.from < range.to / 4)
        range.from = 0;
    return range;
}

char *stretch_filter(const struct analysis *analysis, const char *filter, const char *condition,
                     struct time_range range) {
    const struct experiment *experiment = analysis_experiment(analysis);
    struct column_summary times = experiment_column(experiment, COLUMN_TSTAMP);
    struct column_summary lengths = experiment_column(experiment, COLUMN_EVT_TIME);
    struct column_summary periods = experiment_column(experiment, COLUMN_PERIOD);
    uint64_t earliest = range.from - min_u64(range.from, lengths.known ? lengths.max : 0);
    uint64_t latest = add_saturating(range.to, periods.known ? periods.max : 1);

    // Plain bounds on TSTAMP let the scan skip whole chunks; those that exclude nothing only cost.
    AUTO_TEXT struct text clause = {0};
    text_add(&clause, condition ? condition : "");
    if (earliest > times.min || latest < times.max)
        text_format(&clause, "%sTSTAMP >= %" PRIu64 " && TSTAMP <= %" PRIu64,
                    clause.length ? " && " : "", earliest, latest);
    if (!clause.length)
        return copy_string(filter ? filter : "");
    return filter_compose(filter, FILTER_AND, text_string(&clause));
}

struct error *scan_stretches(struct analysis *analysis, const char *filter, const char *condition,
                             struct time_range range, scan_visitor *visit, void *context) {
    static const char *const columns[STRETCH_COLUMN_COUNT] = {STRETCH_COLUMNS};
    AUTO_FREE char *narrowed = stretch_filter(analysis, filter, condition, range);
    struct scan_request request = {narrowed, columns, COUNT_OF(columns)};
    return scan_parallel(analysis, &request, visit, context);
}

static struct error *keep_waits(void *context, unsigned worker, const struct scan_batch *batch) {
    traced_waits *waits = (traced_waits *)context + worker;
    for (size_t row = 0; row < batch->rows; row++) {
        struct stretch stretch = stretch_of(batch->columns, row);
        if (batch->columns[STRETCH_TSTAMP].known[row])
            ARRAY_PUSH(waits, (struct traced_wait){stretch.thread_uid, stretch.range});
    }
    return NULL;
}

static int by_thread_and_time(const void *left_pointer, const void *right_pointer) {
    const struct traced_wait *left = left_pointer, *right = right_pointer;
    if (left->thread_uid != right->thread_uid)
        return THREE_WAY(left->thread_uid, right->thread_uid);
    return THREE_WAY(left->range.from, right->range.from);
}

static void join_touching(traced_waits *waits) {
    size_t kept = 0;
    ARRAY_EACH(wait, waits) {
        struct traced_wait *last = kept ? &waits->items[kept - 1] : NULL;
        if (last && last->thread_uid == wait->thread_uid && wait->range.from <= last->range.to)
            last->range.to = max_u64(last->range.to, wait->range.to);
        else
            waits->items[kept++] = *wait;
    }
    waits->count = kept;
}

struct error *traced_waits_collect(struct analysis *analysis, const char *filter,
                                   struct time_range range, traced_waits *waits) {
    if (!summary_may_hold(experiment_column(analysis_experiment(analysis), COLUMN_KIND),
                          VALUE_BIT(KIND_WAIT)))
        return NULL;
    unsigned workers = analysis_worker_count(analysis);
    AUTO_FREE traced_waits *found = allocate(workers, sizeof *found);
    struct error *error =
        scan_stretches(analysis, filter, "KIND == KIND_WAIT", range, keep_waits, found);
    for (unsigned worker = 0; worker < workers; worker++) {
        ARRAY_EACH(wait, &found[worker])
            ARRAY_PUSH(waits, *wait);
        ARRAY_FREE(&found[worker]);
    }
    ARRAY_SORT(waits, by_thread_and_time);
    join_touching(waits);
    return error;
}

size_t traced_waits_search(const traced_waits *waits, uint64_t thread_uid, uint64_t time) {
    return ARRAY_COUNT_LEADING(wait, waits,
                               wait->thread_uid < thread_uid ||
                                   (wait->thread_uid == thread_uid && wait->range.to <= time));
}
