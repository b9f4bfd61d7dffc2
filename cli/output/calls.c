#include "output/view_parts.h"

#include "labels/names.h"
#include "views/calls.h"

#include <inttypes.h>

enum {
    DEEPEST_INDENT = 60
};

static char *function_name(const struct view_request *request, uint64_t function,
                           const char *otherwise) {
    char *name = function
                     ? name_of_row(analysis_catalog(request->analysis), TABLE_FUNCTIONS, function)
                     : NULL;
    return name ? name : copy_string(otherwise);
}

static json_t *function_json(const struct view_request *request, uint64_t function,
                             const char *otherwise) {
    AUTO_FREE char *name = function_name(request, function, otherwise);
    return json_pack("{so so}", "key", function ? json_sprintf("%" PRIu64, function) : json_null(),
                     "name", json_name(name));
}

static size_t shown_count(const struct view_request *request, const call_shares *shares) {
    return request->query->limit ? min_u64(shares->count, request->query->limit) : shares->count;
}

static json_t *shares_json(const struct view_request *request, const struct callers *view,
                           const call_shares *shares, const char *otherwise) {
    json_t *array = json_array();
    for (size_t i = 0; i < shown_count(request, shares); i++) {
        json_t *share = function_json(request, shares->items[i].function, otherwise);
        json_object_set_new(share, "attributed", cost_json(&view->stacks, &shares->items[i].cost));
        json_array_append_new(array, share);
    }
    return array;
}

static void add_role(struct view_grid *grid, const struct cost *cost, const char *role,
                     const char *name) {
    view_grid_cost(grid, cost, true);
    grid_add(&grid->grid, "%s", role);
    grid_add(&grid->grid, "%s", name);
}

static void add_shares(struct view_grid *grid, const struct view_request *request,
                       const call_shares *shares, const char *role, const char *otherwise) {
    for (size_t i = 0; i < shown_count(request, shares); i++) {
        AUTO_FREE char *name = function_name(request, shares->items[i].function, otherwise);
        add_role(grid, &shares->items[i].cost, role, name);
    }
}

struct error *callers_show(FILE *out, const struct view_request *request) {
    CLEANUP(callers_deinit) struct callers view = {0};
    TRY(callers_init(&view, request->analysis, request->query, request->name));
    size_t hidden = view.callers.count + view.callees.count - shown_count(request, &view.callers) -
                    shown_count(request, &view.callees);
    if (hidden)
        ARRAY_PUSH(
            &view.stacks.notes,
            format_string("%zu cheaper callers and callees are left out; a limit of 0 shows all",
                          hidden));
    if (view_wants_json(request)) {
        json_t *json = view_json(&view.stacks);
        json_object_set_new(json, "function", json_name(view.function.name));
        json_object_set_new(json, "inclusive", cost_json(&view.stacks, &view.inclusive));
        json_object_set_new(json, "exclusive", cost_json(&view.stacks, &view.exclusive));
        json_object_set_new(json, "callers", shares_json(request, &view, &view.callers, "<Start>"));
        json_object_set_new(json, "callees",
                            shares_json(request, &view, &view.callees, "<Unknown>"));
        view_deliver(out, request, json);
        return NULL;
    }
    AUTO_VIEW_GRID struct view_grid grid = {.costs = &view.stacks, .format = request->format};
    view_grid_cost_heading(&grid, "", true);
    view_grid_heading(&grid, "role", 'l');
    view_grid_heading(&grid, "Function", 'n');
    add_shares(&grid, request, &view.callers, "caller", "<Start>");
    add_role(&grid, &view.inclusive, "inclusive", view.function.name);
    add_role(&grid, &view.exclusive, "exclusive", view.function.name);
    add_shares(&grid, request, &view.callees, "callee", "<Unknown>");
    view_grid_print(out, &grid);
    return NULL;
}

static const char *unnamed(const struct call_node *node) {
    return node->depth ? "<Unknown>" : "<Total>";
}

static json_t *calltree_json(const struct view_request *request, const struct calltree *view) {
    json_t *json = view_json(&view->stacks), *nodes = json_array();
    ARRAY_EACH(node, &view->nodes) {
        json_t *item = function_json(request, node->function, unnamed(node));
        json_object_set_new(item, "parent", node->depth ? json_count(node->parent) : json_null());
        json_object_set_new(item, "depth", json_count(node->depth));
        json_object_set_new(item, "inclusive", cost_json(&view->stacks, &node->inclusive));
        json_object_set_new(item, "exclusive", cost_json(&view->stacks, &node->exclusive));
        json_array_append_new(nodes, item);
    }
    json_object_set_new(json, "nodes", nodes);
    json_object_set_new(json, "hidden", json_count(view->hidden));
    return json;
}

struct error *calltree_show(FILE *out, const struct view_request *request) {
    CLEANUP(calltree_deinit) struct calltree view = {0};
    TRY(calltree_init(&view, request->analysis, request->query, request->query->limit));
    if (view_wants_json(request)) {
        view_deliver(out, request, calltree_json(request, &view));
        return NULL;
    }
    if (view.hidden)
        ARRAY_PUSH(&view.stacks.notes,
                   format_string("%s cheaper calls are left out; a limit of 0 shows all",
                                 show_count(view.hidden).text));
    bool is_text = request->format == FORMAT_TEXT;
    AUTO_VIEW_GRID struct view_grid grid = {.costs = &view.stacks, .format = request->format};
    view_grid_cost_heading(&grid, "i.", true);
    view_grid_heading(&grid, is_text ? "" : "depth", 'r');
    view_grid_heading(&grid, "Function", 'n');
    ARRAY_EACH(node, &view.nodes) {
        AUTO_FREE char *name = function_name(request, node->function, unnamed(node));
        view_grid_cost(&grid, &node->inclusive, true);
        if (is_text && node->depth <= DEEPEST_INDENT)
            grid_add(&grid.grid, "%s", "");
        else
            grid_add(&grid.grid, "%zu", node->depth);
        grid_add(&grid.grid, "%*s%s", is_text ? (int)min_u64(node->depth, DEEPEST_INDENT) : 0, "",
                 name);
    }
    view_grid_print(out, &grid);
    return NULL;
}
