// Finds the event behind one spot of the timeline.
#include "views/timeline.h"
#include "views/timeline_events.h"

#include <inttypes.h>

enum {
    MOMENT_STACK = STRETCH_COLUMN_COUNT,
    MOMENT_ADDRESS,
    MOMENT_SPACE,
    MOMENT_CPU,
    MOMENT_WAIT_TIME,
    MOMENT_COLUMN_COUNT
};

static uint64_t distance_to(struct time_range range, uint64_t time) {
    if (time < range.from)
        return range.from - time;
    return time < range.to ? 0 : time - range.to + 1;
}

// Of events at one distance: a traced wait hides the rest, and an interval is surer than a sample.
static int rank_of(enum event_kind kind) {
    return kind == KIND_WAIT ? 2 : is_interval(kind);
}

static struct key key_at(const struct scan_column *column, size_t row) {
    return (struct key){column->values[row], column->known[row]};
}

static struct timeline_moment moment_of(const struct scan_column *columns, size_t row,
                                        const struct stretch *stretch) {
    struct timeline_moment moment = {
        .found = true,
        .state = stretch->state,
        .range = stretch->range,
        .stack = columns[MOMENT_STACK].values[row],
        .address = key_at(&columns[MOMENT_ADDRESS], row),
        .space = key_at(&columns[MOMENT_SPACE], row),
        .cpu = key_at(&columns[MOMENT_CPU], row),
        .wait_kind = key_at(&columns[STRETCH_WAIT_KIND], row),
    };
    if (columns[MOMENT_WAIT_TIME].known[row])
        moment.range.from =
            moment.range.to - min_u64(moment.range.to, columns[MOMENT_WAIT_TIME].values[row]);
    return moment;
}

struct error *timeline_moment_at(struct analysis *analysis, const char *filter,
                                 struct key thread_uid, uint64_t time, uint64_t reach,
                                 struct timeline_moment *moment) {
    static const char *const columns[MOMENT_COLUMN_COUNT] = {
        STRETCH_COLUMNS, "STACK_ID", "VADDR", "ASID", "CPUID", "WAIT_TIME"};
    *moment = (struct timeline_moment){0};
    AUTO_FREE char *condition =
        thread_uid.known
            ? format_string("KNOWN(TSTAMP) && THREAD_UID == %" PRIu64, thread_uid.value)
            : copy_string("KNOWN(TSTAMP) && !KNOWN(THREAD_UID)");
    struct time_range near = {time - min_u64(time, reach), add_saturating(time, reach)};
    AUTO_FREE char *narrowed = stretch_filter(analysis, filter, condition, near);
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(analysis, &(struct scan_request){narrowed, columns, COUNT_OF(columns)}, &scan));

    uint64_t nearest = reach;
    int best_rank = -1;
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        for (size_t row = 0; row < batch.rows; row++) {
            struct stretch stretch = stretch_of(batch.columns, row);
            uint64_t distance = distance_to(stretch.range, time);
            int rank = rank_of(stretch.kind);
            if (!kind_is(stretch.kind, KINDS_SAMPLED | KINDS_INTERVAL) || distance > nearest ||
                (distance == nearest && rank <= best_rank))
                continue;
            nearest = distance;
            best_rank = rank;
            *moment = moment_of(batch.columns, row, &stretch);
        }
    } while (batch.rows);
    return NULL;
}
