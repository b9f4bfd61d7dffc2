// Routes about what was opened and what may be asked of it.
#include "ui/routes.h"

#include "output/definitions.h"
#include "output/info.h"
#include "query/objects/objects.h"
#include "query/run/scan.h"
#include "store/facts.h"
#include "store/geometry.h"

#include <string.h>

#define ORIGIN_PAGE "the page"

static json_t *marked_objects(const struct objects *objects) {
    json_t *list = objects_to_json(objects);
    for (size_t index = 0; index < objects_count(objects); index++)
        json_object_set_new(json_array_get(list, index), "built_in",
                            json_boolean(objects_at(objects, index)->is_built_in));
    return list;
}

static json_t *metrics_to_json(struct analysis *analysis) {
    json_t *list = json_array();
    size_t count;
    const struct metric_description *metrics = analysis_metrics(analysis, &count);
    for (const struct metric_description *metric = metrics; metric < metrics + count; metric++) {
        json_array_append_new(
            list,
            json_pack("{s:o, s:o, s:o, s:b, s:b}", "name", json_name(metric->name), "unit",
                      json_name(metric->unit), "meaning", json_name(metric->meaning), "recorded",
                      metric->recorded, "additive", metric_adds_up(analysis, metric->name)));
    }
    return list;
}

static json_t *contents_to_json(const struct analysis *analysis) {
    const struct experiment *experiment = analysis_experiment(analysis);
    return json_pack("{s:b, s:b}", "paddr", experiment_column(experiment, COLUMN_PADDR).known > 0,
                     "heap", fact_number(analysis_catalog(analysis), 0, FACT_HEAP, 0) > 0);
}

struct error *answer_info(const struct request *request, json_t **answer) {
    return info_to_json(request->analysis, request->site->files, answer);
}

struct error *answer_summary(const struct request *request, json_t **answer) {
    struct analysis *analysis = request->analysis;
    struct time_range range = recorded_time_range(analysis);
    *answer = json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "version", MOBJ_VERSION, "files",
        json_names(request->site->files), "arguments", json_names(&request->site->arguments),
        "filter", json_lines(request->site->filter), "from", json_count(range.from), "to",
        json_count(range.to), "has", contents_to_json(analysis), "objects",
        marked_objects(analysis_objects(analysis)), "metrics", metrics_to_json(analysis), "tokens",
        tokens_to_json(), "line_size", json_count(catalog_line_size(analysis_catalog(analysis))));
    struct clip during = request->site->during;
    json_object_set_new(*answer, "during",
                        during.to ? json_pack("{s:o, s:o}", "from", json_count(during.from), "to",
                                              json_count(during.to))
                                  : json_null());
    return NULL;
}

// A mistake in what is being typed is an answer, not a failed request. Takes the error.
static json_t *verdict(struct error *mistake) {
    json_t *answer =
        json_pack("{s:o}", "mistake", mistake ? json_lines(mistake->message) : json_null());
    error_destroy(mistake);
    return answer;
}

struct error *answer_check(const struct request *request, json_t **answer) {
    const char *expression;
    TRY(request_needs(request, "expression", &expression));
    *answer = verdict(analysis_check(request->analysis, expression));
    return NULL;
}

static struct error *define_object(struct site *site, const char *name, const char *expression) {
    TRY(objects_define_named(analysis_objects(site->analysis), name, expression, ORIGIN_PAGE));
    ARRAY_PUSH(&site->arguments, copy_string("--define"));
    ARRAY_PUSH(&site->arguments, format_string("%s %s", name, expression));
    return NULL;
}

struct error *answer_define(const struct request *request, json_t **answer) {
    const char *name, *expression;
    TRY(request_needs(request, "name", &name));
    TRY(request_needs(request, "expression", &expression));
    *answer = verdict(define_object(request->site, name, expression));
    return NULL;
}

// The page's definitions are the last arguments, so the last of this name is the one in force.
static void drop_definition(string_list *arguments, const char *name) {
    AUTO_FREE char *opening = format_string("%s ", name);
    size_t after = arguments->count;
    while (!starts_with(arguments->items[after - 1], opening))
        after--;
    char **pair = arguments->items + after - 2;
    free(pair[0]);
    free(pair[1]);
    memmove(pair, pair + 2, (arguments->count - after) * sizeof *pair);
    arguments->count -= 2;
}

static struct error *undefine_object(struct site *site, const char *name) {
    struct objects *objects = analysis_objects(site->analysis);
    const struct object *object = objects_find(objects, name);
    if (!object || strcmp(object->origin, ORIGIN_PAGE) != 0)
        return error_usage("no object named '%s' was defined on the page", name);
    TRY(objects_remove(objects, object));
    drop_definition(&site->arguments, object->name);
    return NULL;
}

struct error *answer_undefine(const struct request *request, json_t **answer) {
    const char *name;
    TRY(request_needs(request, "name", &name));
    *answer = verdict(undefine_object(request->site, name));
    return NULL;
}
