#include "output/view_parts.h"

bool view_wants_json(const struct view_request *request) {
    return request->json || request->format == FORMAT_JSON;
}

json_t *cost_json(const struct table *costs, const struct cost *cost) {
    json_t *json = json_object();
    json_set_metrics(json, costs->metrics, costs->metric_count, cost ? cost->of : NULL);
    return json;
}

json_t *view_json(const struct table *costs) {
    json_t *metrics = json_array();
    for (size_t i = 0; i < costs->metric_count; i++)
        json_array_append_new(metrics, json_name(costs->metrics[i].name));
    return json_pack("{so so so so so}", "filter", json_name(costs->filter), "metrics", metrics,
                     "units", json_units(costs->metrics, costs->metric_count), "total",
                     cost_json(costs, NULL), "notes", json_names(&costs->notes));
}

void view_deliver(FILE *out, const struct view_request *request, json_t *json) {
    if (request->json)
        *request->json = json;
    else
        json_print(out, json);
}

void view_grid_heading(struct view_grid *grid, const char *name, char alignment) {
    grid_add(&grid->grid, "%s", name);
    text_append(&grid->alignment, &alignment, 1);
}

void view_grid_cost_heading(struct view_grid *grid, const char *prefix, bool leads) {
    for (size_t i = 0; i < grid->costs->metric_count; i++) {
        AUTO_FREE char *name = format_string("%s%s", prefix, grid->costs->metrics[i].name);
        view_grid_heading(grid, name, 'r');
        if (i == 0 && leads && grid->format == FORMAT_TEXT) {
            view_grid_heading(grid, "%", 'r');
            view_grid_heading(grid, "", 'b');
        }
    }
}

void view_grid_cost(struct view_grid *grid, const struct cost *cost, bool leads) {
    for (size_t i = 0; i < grid->costs->metric_count; i++) {
        const struct table_metric *metric = &grid->costs->metrics[i];
        uint64_t value = cost->of[i].count;
        if (grid->format == FORMAT_CSV) {
            grid_add(&grid->grid, "%s", show_metric_exactly(metric, cost->of[i]).text);
            continue;
        }
        grid_add(&grid->grid, "%s",
                 value || !metric->recorded ? show_metric(metric, cost->of[i]).text : "");
        if (i == 0 && leads)
            grid_add_share(&grid->grid, value, value ? metric->total.count : 0, true);
    }
}

void view_grid_print(FILE *out, struct view_grid *grid) {
    if (grid->format == FORMAT_TEXT)
        print_filter(out, grid->costs->filter);
    grid->grid.alignment = grid->alignment.bytes;
    grid_print(out, &grid->grid, grid->format);
    print_notes(out, &grid->costs->notes, grid->format);
}

void view_grid_deinit(struct view_grid *grid) {
    grid_deinit(&grid->grid);
    text_deinit(&grid->alignment);
}
