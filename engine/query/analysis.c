#include "query/analysis.h"

#include "query/groups/workers.h"
#include "query/plan/metrics.h"

#include <string.h>

struct analysis {
    struct experiment *experiment;
    struct objects *objects;
    struct names *names;
    string_list warnings;
    metric_list metrics;
    unsigned workers;
    uint64_t memory_limit;
    bool (*has_left)(void *asker);
    void *asker;
    struct kept_groups *kept;
};

struct error *analysis_set_limits(struct analysis *analysis, unsigned threads,
                                  uint64_t memory_limit) {
    analysis->memory_limit = memory_limit;
    if (!threads)
        TRY(workers_default_count(&threads));
    analysis->workers = min_u64(threads, WORKERS_LIMIT);
    return NULL;
}

struct error *analysis_open(const struct analysis_options *options, struct analysis **out) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = NEW(struct analysis);
    TRY(analysis_set_limits(analysis, options->threads, options->memory_limit));
    TRY(experiment_open(options->paths, options->path_count, &analysis->experiment));
    TRY(objects_start(options->path_count ? analysis->experiment : NULL, options->definitions,
                      options->definition_count, !options->skip_startup_files, &analysis->warnings,
                      &analysis->objects));
    analysis->names = names_create(analysis_catalog(analysis));
    *out = TAKE(analysis);
    return NULL;
}

void analysis_destroy(struct analysis *analysis) {
    if (!analysis)
        return;
    if (analysis->names)
        names_destroy(analysis->names);
    if (analysis->objects)
        objects_destroy(analysis->objects);
    if (analysis->experiment)
        experiment_destroy(analysis->experiment);
    string_list_deinit(&analysis->warnings);
    ARRAY_FREE(&analysis->metrics);
    free(analysis);
}

struct experiment *analysis_experiment(const struct analysis *analysis) {
    return analysis->experiment;
}

const struct catalog *analysis_catalog(const struct analysis *analysis) {
    return experiment_catalog(analysis->experiment);
}

struct objects *analysis_objects(const struct analysis *analysis) {
    return analysis->objects;
}

struct names *analysis_names(const struct analysis *analysis) {
    return analysis->names;
}

string_list *analysis_warnings(struct analysis *analysis) {
    return &analysis->warnings;
}

uint64_t analysis_memory_limit(const struct analysis *analysis) {
    return analysis->memory_limit;
}

void analysis_watch_asker(struct analysis *analysis, bool (*has_left)(void *asker), void *asker) {
    analysis->has_left = has_left;
    analysis->asker = asker;
}

bool analysis_is_abandoned(const struct analysis *analysis) {
    return analysis->has_left && analysis->has_left(analysis->asker);
}

void analysis_keep_groups_in(struct analysis *analysis, struct kept_groups *kept) {
    analysis->kept = kept;
}

struct kept_groups *analysis_kept_groups(const struct analysis *analysis) {
    return analysis->kept;
}

unsigned analysis_worker_count(const struct analysis *analysis) {
    return analysis->workers;
}

struct error *analysis_check(struct analysis *analysis, const char *expression) {
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    return objects_formula(analysis->objects, (struct expr_request){expression, ROLE_VALUE},
                           &formula);
}

const struct metric_description *analysis_metrics(struct analysis *analysis, size_t *count) {
    if (!analysis->metrics.count)
        metrics_describe(analysis->experiment, &analysis->metrics);
    *count = analysis->metrics.count;
    return analysis->metrics.items;
}

bool analysis_has_metric(struct analysis *analysis, const char *metric) {
    size_t count;
    const struct metric_description *described = analysis_metrics(analysis, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(described[i].name, metric) == 0)
            return described[i].recorded;
    return false;
}

struct error *metric_expression(struct analysis *analysis, const char *metric, char **expression) {
    return metric_as_expression(analysis->experiment, metric, expression);
}

bool metric_adds_up(struct analysis *analysis, const char *metric) {
    AUTO_FREE char *expression = NULL;
    CLEANUP(error_cleanup) struct error *error = metric_expression(analysis, metric, &expression);
    return !error;
}

struct error *analysis_labeler(struct analysis *analysis, const char *object,
                               struct labeler **out) {
    CLEANUP(formula_cleanup) struct formula *key = NULL;
    TRY(objects_formula(analysis->objects, (struct expr_request){object, ROLE_KEY}, &key));
    *out = labeler_create(analysis->experiment, analysis->names, key);
    return NULL;
}
