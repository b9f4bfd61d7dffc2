#include "output/view_parts.h"

#include "views/layout.h"
#include "views/packing/proposal.h"

#include <inttypes.h>

static uint64_t line_of(const struct layout *view, uint64_t bit_offset) {
    return (view->line_offset + bit_offset / 8) / view->line_size;
}

static const char *type_name(const struct view_request *request, const struct layout_row *row) {
    return catalog_type(analysis_catalog(request->analysis), row->type)->name;
}

static json_t *proposal_json(const struct proposal *proposal) {
    if (!proposal->definition.length)
        return json_null();
    json_t *fields = json_array();
    ARRAY_EACH(member, &proposal->hot)
        json_array_append_new(fields, json_pack("{so so so so}", "field", json_name(member->name),
                                                "size", json_count(member->size), "old_offset",
                                                json_count(member->old_offset), "offset",
                                                json_count(member->offset)));
    return json_pack("{so so so so so so so}", "definition",
                     json_string(proposal->definition.bytes), "size",
                     json_count(proposal->size_after), "instances", json_count(proposal->instances),
                     "lines_before", json_count(proposal->lines_before), "lines_after",
                     json_count(proposal->lines_after), "size_before",
                     json_count(proposal->size_before), "fields", fields);
}

static void print_proposal(FILE *out, const struct proposal *proposal) {
    if (!proposal->definition.length)
        return;
    fputs(proposal->parts_writers ? "\nThis layout parts what different threads write. "
                                  : "\nA better layout. ",
          out);
    fprintf(out,
            "The hot fields of %" PRIu64 " instance%s lie on %" PRIu64
            " line%s now, and would on %" PRIu64 ":\n",
            proposal->instances, proposal->instances == 1 ? "" : "s", proposal->lines_before,
            proposal->lines_before == 1 ? "" : "s", proposal->lines_after);
    print_code(out, proposal->definition.bytes, 4);
}

static json_t *layout_json(const struct view_request *request, const struct layout *view,
                           const struct proposal *proposal) {
    json_t *json = view_json(&view->fields), *fields = json_array();
    ARRAY_EACH(row, &view->rows)
        json_array_append_new(
            fields,
            json_pack("{so so sb so so so so so so so so so so}", "name", json_name(row->name),
                      "type", json_name(row->name ? type_name(request, row) : NULL), "hole",
                      !row->name, "depth", json_count(row->depth), "offset",
                      json_count(row->bit_offset / 8), "size",
                      json_count((row->bit_offset % 8 + row->bit_size + 7) / 8), "bit_offset",
                      json_count(row->bit_offset), "bit_size", json_count(row->bit_size), "line",
                      json_count(line_of(view, row->bit_offset)), "cost",
                      cost_json(&view->fields, &row->cost), "reads", json_count(row->reads),
                      "writes", json_count(row->writes), "threads", json_count(row->threads)));
    json_object_set_new(json, "name", json_name(view->rows.items[0].name));
    json_object_set_new(json, "line_size", json_count(view->line_size));
    json_object_set_new(json, "line_offset",
                        view->is_placed ? json_count(view->line_offset) : json_null());
    json_object_set_new(json, "fields", fields);
    json_object_set_new(json, "proposal", proposal_json(proposal));
    return json;
}

// Whole bytes, or BYTES:BITS.
static void add_bits(struct grid *grid, uint64_t bits) {
    grid_add(grid, bits % 8 ? "%" PRIu64 ":%" PRIu64 : "%" PRIu64, bits / 8, bits % 8);
}

static void add_row(struct view_grid *grid, const struct view_request *request,
                    const struct layout *view, const struct layout_row *row) {
    bool is_text = grid->format == FORMAT_TEXT;
    view_grid_cost(grid, &row->cost, true);
    const uint64_t counts[] = {row->reads, row->writes, row->threads};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        grid_add(&grid->grid, is_text ? "%.0" PRIu64 : "%" PRIu64, counts[i]);
    uint64_t first = line_of(view, row->bit_offset),
             last = line_of(view, row->bit_offset + max_u64(row->bit_size, 1) - 1);
    grid_add(&grid->grid, last > first ? "%" PRIu64 "..%" PRIu64 : "%" PRIu64, first, last);
    add_bits(&grid->grid, row->bit_offset);
    add_bits(&grid->grid, row->bit_size);
    if (is_text)
        grid_add(&grid->grid, "%s", "");
    else
        grid_add(&grid->grid, "%zu", row->depth);
    grid_add(&grid->grid, "%*s%s", is_text ? 2 * (int)row->depth : 0, "",
             !row->name   ? "<hole>"
             : *row->name ? row->name
                          : "<unnamed>");
    grid_add(&grid->grid, "%s", type_name(request, row));
}

static void add_boundary(struct view_grid *grid, uint64_t line) {
    for (size_t i = 0; i + 2 < grid->alignment.length; i++)
        grid_add(&grid->grid, "%s", "");
    grid_add(&grid->grid, "--- cache line %" PRIu64 " ---", line);
    grid_add(&grid->grid, "%s", "");
}

struct error *layout_show(FILE *out, const struct view_request *request) {
    CLEANUP(layout_deinit) struct layout view = {0};
    TRY(layout_init(&view, request->analysis, request->query, request->name));
    if (!view.is_placed)
        ARRAY_PUSH(
            &view.fields.notes,
            copy_string(
                "cache lines are drawn as if it began one; its instances may lie otherwise"));
    uint64_t type = struct_in(analysis_catalog(request->analysis), view.rows.items[0].type);
    CLEANUP(struct_usage_deinit) struct struct_usage usage = {0};
    TRY(struct_usage_init(&usage, request->analysis, request->query->filter, type, view.line_size));
    AUTO_PROPOSAL struct proposal proposal = propose_layout(&usage);
    if (view_wants_json(request)) {
        view_deliver(out, request, layout_json(request, &view, &proposal));
        return NULL;
    }
    bool is_text = request->format == FORMAT_TEXT;
    AUTO_VIEW_GRID struct view_grid grid = {.costs = &view.fields, .format = request->format};
    view_grid_cost_heading(&grid, "", true);
    const char *const numbers[] = {
        "reads", "writes", "threads", "line", "offset", "size", is_text ? "" : "depth"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        view_grid_heading(&grid, numbers[i], 'r');
    view_grid_heading(&grid, "Field", 'n');
    view_grid_heading(&grid, "Type", 'n');
    uint64_t line = 0;
    ARRAY_EACH(row, &view.rows) {
        if (is_text && line_of(&view, row->bit_offset) > line)
            add_boundary(&grid, line = line_of(&view, row->bit_offset));
        add_row(&grid, request, &view, row);
    }
    view_grid_print(out, &grid);
    if (is_text)
        print_proposal(out, &proposal);
    return NULL;
}
