// Routes that bin events over time, so that the page draws only what it can show.
#include "ui/routes.h"

#include "labels/names.h"
#include "output/timeline.h"
#include "views/heatmap.h"

#include <inttypes.h>

enum {
    DEFAULT_BINS = 200,
    DEFAULT_ROWS = 64,
    TIMELINE_ROWS_LIMIT = 128,
    STACK_FRAMES_LIMIT = 512,
};

struct error *answer_timeline(const struct request *request, json_t **answer) {
    uint64_t bins = DEFAULT_BINS, offset = 0, limit = DEFAULT_ROWS;
    struct time_range range = {0};
    TRY(request_number(request, "bins", 1, TIMELINE_BINS_LIMIT, &bins));
    TRY(request_number(request, "offset", 0, UINT32_MAX, &offset));
    TRY(request_number(request, "limit", 1, TIMELINE_ROWS_LIMIT, &limit));
    TRY(request_range(request, &range));
    struct timeline_request asked = {request_text(request, "filter", NULL), range, bins, offset,
                                     limit};
    AUTO_TIMELINE struct timeline timeline = {0};
    TRY(timeline_run(request->analysis, &asked, &timeline));
    *answer = timeline_to_json(analysis_catalog(request->analysis), &timeline);
    return NULL;
}

static json_t *frame_to_json(const struct catalog *catalog, const struct frame_row *frame) {
    const struct function_row *function = catalog_function(catalog, frame->function);
    const struct line_row *line = catalog_line(catalog, frame->line);
    AUTO_FREE char *key = format_string("%" PRIu64, frame->function);
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:b}", "function", key, "name",
                     json_name(function->name), "module",
                     json_name(file_name_of(catalog_module(catalog, function->module)->path)),
                     "file", json_name(file_name_of(catalog_source(catalog, line->source)->path)),
                     "line", json_count(line->number), "inlined", frame->inlined_into != 0);
}

// The leaf comes first.
static json_t *stack_to_json(const struct catalog *catalog, uint64_t stack) {
    json_t *frames = json_array();
    for (; stack && json_array_size(frames) < STACK_FRAMES_LIMIT;
         stack = catalog_stack(catalog, stack)->caller) {
        uint64_t frame =
            catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction)->frame;
        for (; frame; frame = catalog_frame(catalog, frame)->inlined_into)
            json_array_append_new(frames, frame_to_json(catalog, catalog_frame(catalog, frame)));
    }
    return frames;
}

struct error *answer_stack(const struct request *request, json_t **answer) {
    const struct catalog *catalog = analysis_catalog(request->analysis);
    const char *given;
    uint64_t key = 0;
    TRY(request_needs(request, "key", &given));
    TRY(request_number(request, "key", 1, catalog_last_id(catalog, TABLE_STACKS), &key));
    *answer = json_pack("{s:o}", "stack", stack_to_json(catalog, key));
    return NULL;
}

static char *address_label(struct analysis *analysis, const struct timeline_moment *moment) {
    if (!moment->address.known)
        return NULL;
    struct space_range spaces = moment->space.known ? ONE_SPACE(moment->space.value) : ANY_SPACE;
    return (moment->wait_kind.known ? name_of_lock : name_of_address)(
        analysis_names(analysis), spaces, moment->address.value);
}

static json_t *moment_to_json(struct analysis *analysis, const struct timeline_moment *moment) {
    AUTO_FREE char *label = address_label(analysis, moment);
    bool has_kind = moment->wait_kind.known && moment->wait_kind.value < WAIT_KIND_COUNT;
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:s?, s:o}", "state",
                     thread_state_names[moment->state].constant, "from",
                     json_count(moment->range.from), "to", json_count(moment->range.to), "address",
                     moment->address.known ? json_address(moment->address.value) : json_null(),
                     "label", json_name(label), "cpu",
                     moment->cpu.known ? json_count(moment->cpu.value) : json_null(), "wait_kind",
                     has_kind ? wait_kind_names[moment->wait_kind.value].label : NULL, "stack",
                     stack_to_json(analysis_catalog(analysis), moment->stack));
}

struct error *answer_moment(const struct request *request, json_t **answer) {
    uint64_t time = 0, reach = 0;
    struct key thread = {.known = request_text(request, "thread", NULL) != NULL};
    TRY(request_number(request, "thread", 0, UINT64_MAX, &thread.value));
    TRY(request_number(request, "time", 0, UINT64_MAX, &time));
    TRY(request_number(request, "reach", 0, UINT64_MAX, &reach));
    struct timeline_moment moment;
    TRY(timeline_moment_at(request->analysis, request_text(request, "filter", NULL), thread, time,
                           reach, &moment));
    *answer = json_pack("{s:o}", "moment",
                        moment.found ? moment_to_json(request->analysis, &moment) : json_null());
    return NULL;
}

static json_t *heatmap_to_json(const struct heatmap *heatmap) {
    json_t *rows = json_array();
    for (size_t index = 0; index < heatmap->row_count; index++) {
        const struct heatmap_row *row = &heatmap->rows[index];
        json_t *cells = json_array();
        for (size_t column = 0; column < heatmap->column_count; column++)
            json_array_append_new(cells, json_count(row->cells[column]));
        json_array_append_new(
            rows,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "start", json_address(row->start), "lowest",
                      json_address(row->lowest), "highest", json_address(row->highest), "label",
                      json_name(row->label), "total", json_count(row->total), "cells", cells));
    }
    return json_pack("{s:i, s:o, s:o, s:o, s:o}", "shift", (int)heatmap->shift, "from",
                     json_count(heatmap->range.from), "to", json_count(heatmap->range.to),
                     "column_width", json_count(heatmap->column_width), "rows", rows);
}

struct error *answer_heatmap(const struct request *request, json_t **answer) {
    uint64_t rows = DEFAULT_ROWS, columns = DEFAULT_BINS, physical = 0, shift = 0;
    struct heatmap_request asked = {
        .filter = request_text(request, "filter", NULL),
        .metric = request_text(request, "metric", "samples"),
        .high = UINT64_MAX,
    };
    TRY(request_number(request, "rows", 2, HEATMAP_ROWS_LIMIT, &rows));
    TRY(request_number(request, "columns", 1, HEATMAP_COLUMNS_LIMIT, &columns));
    TRY(request_number(request, "physical", 0, 1, &physical));
    TRY(request_number(request, "shift", 0, 63, &shift));
    TRY(request_number(request, "low", 0, UINT64_MAX, &asked.low));
    TRY(request_number(request, "high", 0, UINT64_MAX, &asked.high));
    TRY(request_range(request, &asked.range));
    asked.least_shift = (unsigned)shift;
    asked.rows = rows;
    asked.columns = columns;
    asked.physical = physical;
    AUTO_HEATMAP struct heatmap heatmap = {0};
    TRY(heatmap_run(request->analysis, &asked, &heatmap));
    *answer = heatmap_to_json(&heatmap);
    return NULL;
}
