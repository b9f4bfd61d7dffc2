#include "ui/routes.h"

#include "during.h"

#include <inttypes.h>
#include <string.h>

static const struct route routes[] = {
    {"GET", "api/summary", "", answer_summary},
    {"GET", "api/info", "", answer_info},
    {"GET", "api/findings", "filter experiment pictures", answer_findings},
    {"GET", "api/scaling", "", answer_scaling},
    {"GET", "api/changes", "before after during", answer_changes},
    {"GET", "api/check", "expression", answer_check},
    {"POST", "api/define", "name expression", answer_define},
    {"POST", "api/undefine", "name", answer_undefine},
    {"GET", "api/table", "filter by metrics sort reverse offset limit", answer_table},
    {"GET", "api/matrix", "filter rows columns metric limit", answer_matrix},
    {"GET", "api/timeline", "filter from to bins offset limit", answer_timeline},
    {"GET", "api/moment", "filter thread time reach", answer_moment},
    {"GET", "api/stack", "key", answer_stack},
    {"GET", "api/heatmap", "filter metric physical low high from to rows columns shift",
     answer_heatmap},
};

bool route_find(const char *path, struct route *route) {
    for (size_t index = 0; index < COUNT_OF(routes); index++)
        if (!strcmp(routes[index].path, path)) {
            *route = routes[index];
            return true;
        }
    const struct view *view = starts_with(path, "api/") ? view_find(path + strlen("api/")) : NULL;
    *route = (struct route){"GET", path, view ? view->route_parameters : NULL, .view = view};
    return route->parameters;
}

static bool route_takes(const struct route *route, const char *name) {
    if (!strcmp(name, "during") && strstr(route->parameters, "filter")) // it goes with a filter
        return true;
    for (const char *word = route->parameters; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (strlen(name) == length && !strncmp(word, name, length))
            return true;
        word += length;
    }
    return false;
}

struct error *route_answer(const struct route *route, const struct request *request,
                           json_t **answer) {
    if (request->has_zero_byte)
        return error_usage("a parameter holds a zero byte");
    ARRAY_EACH(parameter, &request->parameters)
        if (!route_takes(route, parameter->name))
            return error_usage("%s has no parameter '%s'; it takes: %s", route->path,
                               parameter->name, *route->parameters ? route->parameters : "none");
    TRY(clip_during(analysis_experiment(request->analysis), request_text(request, "during", NULL)));
    struct error *error =
        route->view ? answer_view(request, route->view, answer) : route->handle(request, answer);
    string_list *warnings = analysis_warnings(request->analysis);
    if (!error && warnings->count) {
        json_t *list = json_array();
        ARRAY_EACH(warning, warnings)
            json_array_append_new(list, json_lines(*warning));
        json_object_set_new(*answer, "warnings", list);
    }
    string_list_deinit(warnings);
    return error;
}

const char *request_text(const struct request *request, const char *name, const char *fallback) {
    const char *value = "";
    ARRAY_EACH(parameter, &request->parameters)
        if (!strcmp(parameter->name, name))
            value = parameter->value;
    return *value ? value : fallback;
}

struct error *request_needs(const struct request *request, const char *name, const char **text) {
    *text = request_text(request, name, NULL);
    return *text ? NULL : error_usage("the parameter '%s' is missing", name);
}

struct error *request_number(const struct request *request, const char *name, uint64_t least,
                             uint64_t most, uint64_t *number) {
    const char *text = request_text(request, name, NULL);
    if (text && (!parse_number(text, number) || *number < least || *number > most))
        return error_usage("'%s' must be a number from %" PRIu64 " to %" PRIu64, name, least, most);
    return NULL;
}

struct error *request_range(const struct request *request, struct time_range *range) {
    TRY(request_number(request, "from", 0, UINT64_MAX, &range->from));
    TRY(request_number(request, "to", 1, UINT64_MAX, &range->to));
    return range->from && !range->to ? error_usage("'from' needs 'to'") : NULL;
}

json_t *json_lines(const char *message) {
    AUTO_TEXT struct text text = {0};
    for (const char *line = message;; line++) {
        AUTO_FREE char *one = copy_substring(line, strcspn(line, "\n"));
        text_add_printable(&text, one);
        line += strlen(one);
        if (!*line)
            return json_string(text_string(&text));
        text_add(&text, "\n");
    }
}
