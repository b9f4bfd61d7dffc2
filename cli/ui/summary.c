// Routes about what was opened and what may be asked of it.
#include "ui/routes.h"

#include "output/definitions.h"
#include "output/info.h"
#include "query/objects/objects.h"
#include "query/run/scan.h"
#include "store/facts.h"
#include "store/geometry.h"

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
        AUTO_FREE char *expression = NULL;
        CLEANUP(error_cleanup)
        struct error *not_additive = metric_expression(analysis, metric->name, &expression);
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o, s:b, s:b}", "name", json_name(metric->name), "unit",
                            json_name(metric->unit), "meaning", json_name(metric->meaning),
                            "recorded", metric->recorded, "additive", !not_additive));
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
    TRY(objects_define_named(analysis_objects(site->analysis), name, expression, "the page"));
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
