#include "diagnose/intervals.h"

#include "query/run/scan.h"

enum {
    THREAD,
    END,
    LENGTH,
    STACK,
    SPACE,
    MEMORY,
    ADDRESS,
    KIND,
    WAIT_KIND,
    PERIOD,
    IS_POLLED, // such a wait is no thread's, and ends at a poll
    COLUMNS
};

static struct interval interval_at(const struct scan_column *columns, size_t row) {
    uint64_t end = columns[END].values[row];
    bool has_lock = columns[ADDRESS].known[row];
    return (struct interval){
        .thread = columns[THREAD].values[row],
        .start = end - min_u64(columns[LENGTH].values[row], end),
        .end = end,
        .stack = columns[STACK].values[row],
        .space = columns[SPACE].values[row],
        .lock = {has_lock ? columns[MEMORY].values[row] : 0, columns[ADDRESS].values[row]},
        .kind = (enum event_kind)columns[KIND].values[row],
        .wait_kind = columns[WAIT_KIND].known[row] ? (enum wait_kind)columns[WAIT_KIND].values[row]
                                                   : WAIT_KIND_COUNT,
    };
}

static void add_slice(interval_list *intervals, struct map *places, struct interval slice) {
    struct map_entry *place =
        map_insert(places, slice.thread * KIND_COUNT + slice.kind, slice.start, NULL);
    if (!place->number) {
        ARRAY_PUSH(intervals, slice);
        place->number = intervals->count;
    } else if (slice.end > intervals->items[place->number - 1].end) {
        intervals->items[place->number - 1] = slice;
    }
}

static int compare_ends(const void *left_item, const void *right_item) {
    const struct interval *left = left_item, *right = right_item;
    return THREE_WAY(left->end, right->end) ?: THREE_WAY(left->thread, right->thread);
}

struct error *intervals_collect(const struct survey *survey, const char *filter,
                                interval_list *intervals) {
    const char *const columns[COLUMNS] = {
        "THREAD_UID", "TSTAMP+EVT_TIME",  "WAIT_TIME",    "STACK_ID",
        "ASID",       survey->memory_key, "BACKING_ADDR", "KIND",
        "WAIT_KIND",  "PERIOD",           "IS_POLLED"};
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(survey->analysis, &(struct scan_request){filter, columns, COLUMNS}, &scan));
    CLEANUP(map_deinit) struct map places = {0};
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        for (size_t row = 0; row < batch.rows; row++)
            if (batch.columns[THREAD].known[row] && batch.columns[END].known[row] &&
                batch.columns[PERIOD].values[row] <= 1 && !batch.columns[IS_POLLED].values[row])
                add_slice(intervals, &places, interval_at(batch.columns, row));
    } while (batch.rows);
    ARRAY_SORT(intervals, compare_ends);
    return NULL;
}
