#include "views/thread_spans.h"

#include "query/filter.h"

enum {
    SPAN_STACK = STRETCH_COLUMN_COUNT,
    SPAN_LOCK,
    SPAN_SPACE,
    SPAN_WAIT_TIME,
    SPAN_COLUMN_COUNT
};

static struct thread_span span_of(const struct scan_column *columns, size_t row) {
    struct stretch stretch = stretch_of(columns, row);
    bool is_wait = columns[STRETCH_WAIT_KIND].known[row];
    return (struct thread_span){
        .thread_uid = stretch.thread_uid,
        .range = stretch.range,
        .weight = stretch.weight,
        .stack = columns[SPAN_STACK].values[row],
        .lock = is_wait ? columns[SPAN_LOCK].values[row] : 0,
        .space = columns[SPAN_SPACE].values[row],
        .state = stretch.state,
        .wait_kind = is_wait ? columns[STRETCH_WAIT_KIND].values[row] : WAIT_KIND_COUNT,
        .is_continued = columns[SPAN_WAIT_TIME].values[row] > columns[STRETCH_LENGTH].values[row],
    };
}

static int by_thread_and_time(const void *left_item, const void *right_item) {
    const struct thread_span *left = left_item, *right = right_item;
    return THREE_WAY(left->thread_uid, right->thread_uid)
               ?: THREE_WAY(left->range.from, right->range.from);
}

static struct error *read_layer(struct analysis *analysis, const char *filter, const char *kinds,
                                size_t room, thread_spans *layer) {
    static const char *const columns[SPAN_COLUMN_COUNT] = {STRETCH_COLUMNS, "STACK_ID", "VADDR",
                                                           "ASID", "WAIT_TIME"};
    AUTO_FREE char *clause = format_string("KNOWN(TSTAMP) && %s", kinds);
    AUTO_FREE char *narrowed = filter_compose(filter, FILTER_AND, clause);
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(analysis, &(struct scan_request){narrowed, columns, COUNT_OF(columns)}, &scan));
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        if (layer->count + batch.rows > room)
            return error_new("a trace can hold at most %s events; keep a stretch of time, as with "
                             "--filter 'TSTAMP < 10s', or some threads",
                             show_count(SPAN_EVENTS_LIMIT).text);
        for (size_t row = 0; row < batch.rows; row++)
            ARRAY_PUSH(layer, span_of(batch.columns, row));
    } while (batch.rows);
    ARRAY_SORT(layer, by_thread_and_time);
    return NULL;
}

static uint64_t function_of(const struct catalog *catalog, const struct thread_span *span) {
    uint64_t instruction = catalog_stack(catalog, span->stack)->instruction;
    return catalog_frame(catalog, catalog_instruction(catalog, instruction)->frame)->function;
}

static bool continues(const struct catalog *catalog, const struct thread_span *last,
                      const struct thread_span *next) {
    if (last->thread_uid != next->thread_uid || last->state != next->state ||
        last->weight != next->weight)
        return false;
    uint64_t gap = next->range.from - last->range.to;
    if (span_is_sampled(next)) // the sampling clock jitters
        return gap <= (next->range.to - next->range.from) / 8 &&
               function_of(catalog, last) == function_of(catalog, next);
    return !gap && next->is_continued && last->lock == next->lock;
}

struct overlay {
    const struct catalog *catalog;
    const struct thread_span *above, *above_end; // those that are not in `merged` yet
    thread_spans merged;
};

static struct thread_span *last_span(const struct overlay *overlay, uint64_t thread_uid) {
    struct thread_span *last =
        overlay->merged.count ? &overlay->merged.items[overlay->merged.count - 1] : NULL;
    return last && last->thread_uid == thread_uid ? last : NULL;
}

// Adds the parts of a span that nothing above it, and no earlier one, covers.
static void add_beneath(struct overlay *overlay, struct thread_span span) {
    for (uint64_t end = span.range.to;; span.range.to = end) {
        struct thread_span *last = last_span(overlay, span.thread_uid);
        span.range.from = max_u64(span.range.from, last ? last->range.to : 0);
        const struct thread_span *above =
            overlay->above < overlay->above_end ? overlay->above : NULL;
        if (above && by_thread_and_time(above, &span) <= 0) {
            ARRAY_PUSH(&overlay->merged, *overlay->above++);
            continue;
        }
        if (span.range.from >= end)
            return;
        if (above && above->thread_uid == span.thread_uid)
            span.range.to = min_u64(end, above->range.from);
        if (last && continues(overlay->catalog, last, &span))
            last->range.to = span.range.to;
        else
            ARRAY_PUSH(&overlay->merged, span);
    }
}

static void add_layer(const struct catalog *catalog, thread_spans *spans,
                      const thread_spans *layer) {
    struct overlay overlay = {catalog, spans->items,
                              spans->count ? spans->items + spans->count : spans->items};
    ARRAY_EACH(span, layer)
        add_beneath(&overlay, *span);
    while (overlay.above < overlay.above_end)
        ARRAY_PUSH(&overlay.merged, *overlay.above++);
    ARRAY_FREE(spans);
    *spans = overlay.merged;
}

struct error *thread_spans_find(struct analysis *analysis, const char *filter,
                                thread_spans *spans) {
    const char *const layers[] = {"KIND == KIND_WAIT", kind_filter(KINDS_OFF_CPU),
                                  "KIND == KIND_CLOCK"};
    size_t room = SPAN_EVENTS_LIMIT;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        AUTO_ARRAY thread_spans layer = {0};
        TRY(read_layer(analysis, filter, layers[i], room, &layer));
        room -= layer.count;
        add_layer(analysis_catalog(analysis), spans, &layer);
    }
    return NULL;
}

const struct thread_span *thread_span_at(const thread_spans *spans, uint64_t thread_uid,
                                         uint64_t time) {
    struct thread_span moment = {thread_uid, {time}};
    size_t begun = ARRAY_COUNT_LEADING(span, spans, by_thread_and_time(span, &moment) <= 0);
    const struct thread_span *last = begun ? &spans->items[begun - 1] : NULL;
    return last && last->thread_uid == thread_uid && time < last->range.to ? last : NULL;
}
