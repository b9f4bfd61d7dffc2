// What the views print alike.
#pragma once

#include "output/views.h"
#include "views/costs.h"

bool view_wants_json(const struct view_request *request);
// An object with the filter, the metrics, their units and totals, and the notes.
json_t *view_json(const struct table *costs);
json_t *cost_json(const struct table *costs, const struct cost *cost);
void view_deliver(FILE *out, const struct view_request *request, json_t *json); // takes it

// A grid whose cells of cost are for people or for programs, by the format.
struct view_grid {
    struct grid grid;
    struct text alignment;
    const struct table *costs;
    enum output_format format;
};

void view_grid_heading(struct view_grid *grid, const char *name, char alignment);
// A column for each metric, named with the prefix; `leads` adds a percent and a bar in text.
void view_grid_cost_heading(struct view_grid *grid, const char *prefix, bool leads);
void view_grid_cost(struct view_grid *grid, const struct cost *cost,
                    bool leads); // blank for 0 in text
void view_grid_print(FILE *out,
                     struct view_grid *grid); // with the filter above and the notes below
void view_grid_deinit(struct view_grid *grid);
#define AUTO_VIEW_GRID CLEANUP(view_grid_deinit)
