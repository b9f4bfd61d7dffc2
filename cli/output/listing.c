#include "output/view_parts.h"

#include "labels/names.h"
#include "views/code.h"
#include "views/source.h"

#include <inttypes.h>

static char *source_line_name(const struct view_request *request, const struct listing_line *line) {
    return line->source_line
               ? name_of_row(analysis_catalog(request->analysis), TABLE_LINES, line->source_line)
               : NULL;
}

static json_t *line_json(const struct view_request *request, const struct listing *view,
                         const struct listing_line *line, bool is_code) {
    json_t *json = json_pack("{so so so}", is_code ? "address" : "line",
                             is_code ? json_address(line->number) : json_count(line->number),
                             "text", json_name(line->text), "key",
                             line->id ? json_sprintf("%" PRIu64, line->id) : json_null());
    if (is_code) {
        AUTO_FREE char *source = source_line_name(request, line);
        json_object_set_new(json, "source", json_name(source));
        json_object_set_new(json, "target", json_name(line->target));
    }
    json_object_set_new(json, "inclusive", cost_json(&view->stacks, &line->inclusive));
    json_object_set_new(json, "exclusive", cost_json(&view->stacks, &line->exclusive));
    return json;
}

static json_t *listing_json(const struct view_request *request, const struct listing *view,
                            bool is_code) {
    json_t *json = view_json(&view->stacks), *parts = json_array();
    ARRAY_EACH(part, &view->parts) {
        json_t *lines = json_array();
        ARRAY_EACH(line, &part->lines)
            json_array_append_new(lines, line_json(request, view, line, is_code));
        json_array_append_new(
            parts, json_pack("{so so}", "title", json_name(part->title), "lines", lines));
    }
    json_object_set_new(json, "function", json_name(view->function.name));
    json_object_set_new(json, "parts", parts);
    return json;
}

// Text has room for one set of costs: the inclusive ones, which the function's calls are part of.
static void add_line(struct view_grid *grid, const struct listing_line *line, const char *part,
                     const char *number, const char *source) {
    bool is_text = grid->format == FORMAT_TEXT;
    view_grid_cost(grid, &line->inclusive, true);
    if (!is_text) {
        view_grid_cost(grid, &line->exclusive, false);
        grid_add(&grid->grid, "%s", part);
    }
    grid_add(&grid->grid, "%s", number);
    grid_add(&grid->grid, "%s", source ?: "");
    if (is_text && line->target)
        grid_add(&grid->grid, "%s <%s>", line->text, line->target);
    else
        grid_add(&grid->grid, "%s", line->text ?: "");
}

static void print_listing(FILE *out, const struct view_request *request, const struct listing *view,
                          bool is_code) {
    bool is_text = request->format == FORMAT_TEXT;
    AUTO_VIEW_GRID struct view_grid grid = {.costs = &view->stacks, .format = request->format};
    view_grid_cost_heading(&grid, "i.", true);
    if (!is_text) {
        view_grid_cost_heading(&grid, "", false);
        view_grid_heading(&grid, "part", 'l');
    }
    view_grid_heading(&grid, is_code ? "address" : "line", 'r');
    view_grid_heading(&grid, is_code || !is_text ? "source" : "", 'l');
    view_grid_heading(&grid, is_text ? view->function.name : "text", 'l');
    ARRAY_EACH(part, &view->parts) {
        AUTO_FREE char *title = format_string("<%s>", part->title);
        if (is_text)
            add_line(&grid, &(struct listing_line){.text = title}, "", "", NULL);
        ARRAY_EACH(line, &part->lines) {
            AUTO_FREE char *number =
                format_string(is_code ? "0x%" PRIx64 : "%" PRIu64, line->number);
            AUTO_FREE char *source = source_line_name(request, line);
            add_line(&grid, line, part->title, number, source);
        }
    }
    view_grid_print(out, &grid);
}

static struct error *listing_show(FILE *out, const struct view_request *request, bool is_code) {
    CLEANUP(listing_deinit) struct listing view = {0};
    TRY((is_code ? code_listing_init : source_listing_init)(&view, request->analysis,
                                                            request->query, request->name));
    if (view_wants_json(request))
        view_deliver(out, request, listing_json(request, &view, is_code));
    else
        print_listing(out, request, &view, is_code);
    return NULL;
}

struct error *source_show(FILE *out, const struct view_request *request) {
    return listing_show(out, request, false);
}

struct error *disasm_show(FILE *out, const struct view_request *request) {
    return listing_show(out, request, true);
}
