// The commands that set how things are shown, and those that list what can be chosen.
#include "shell/session.h"

#include "grammar/lines.h"
#include "output/definitions.h"

#include <errno.h>
#include <string.h>

// A query on no events checks the names at no cost.
static struct error *check_metrics(struct session *session, const char *metrics, const char *sort) {
    AUTO_TABLE struct table table = {0};
    struct query query = {.filter = "0",
                          .by = {"LEAF"},
                          .by_count = 1,
                          .metrics = metrics,
                          .sort = sort,
                          .bare = true};
    return query_run(session->reading->analysis, &query, &table);
}

static const char *replace_setting(char **setting, const char *value) {
    free(*setting);
    return *setting = value ? copy_string(value) : NULL;
}

struct error *run_metrics(struct session *session, const char *arguments) {
    if (!*arguments) {
        fprintf(session->out, "Metrics: %s\n", session->settings.metrics ?: "default");
        return NULL;
    }
    const char *metrics = strcasecmp(arguments, "default") == 0 ? NULL : arguments;
    TRY(check_metrics(session, metrics, NULL));
    session->settings.metrics = replace_setting(&session->metrics, metrics);
    return NULL;
}

struct error *run_sort(struct session *session, const char *arguments) {
    bool reverse = arguments[0] == '-';
    const char *sort = strcasecmp(arguments + reverse, "default") == 0 ? NULL : arguments + reverse;
    TRY(check_metrics(session, NULL, sort));
    session->settings.sort = replace_setting(&session->sort, sort);
    session->settings.reverse = reverse;
    return NULL;
}

struct error *run_limit(struct session *session, const char *arguments) {
    uint64_t limit;
    if (!parse_number(arguments, &limit) || limit > UINT32_MAX)
        return error_usage("limit takes a number of rows, or 0 for all, not '%s'", arguments);
    session->settings.limit = limit;
    return NULL;
}

struct error *run_printmode(struct session *session, const char *arguments) {
    AUTO_FREE char *mode = unquoted_copy(arguments);
    int format = FORMAT_CSV; // er_print's way to ask for it is the delimiter itself
    if (strcmp(mode, ",") != 0)
        TRY(choose("printmode", mode, format_names, &format));
    session->format = (enum output_format)format;
    return NULL;
}

struct error *run_outfile(struct session *session, const char *arguments) {
    AUTO_FREE char *path = unquoted_copy(arguments);
    FILE *out =
        strcmp(path, "-") == 0 ? stdout : fopen(path, session->may_overwrite ? "we" : "wxe");
    if (!out && errno == EEXIST)
        return error_new("%s exists; choose another name, or start the shell with --force", path);
    if (!out)
        return error_errno("cannot create %s", path);
    FILE *before = session->out;
    session->out = out;
    return before != stdout && fclose(before) ? error_errno("cannot write the output") : NULL;
}

struct error *run_metric_list(struct session *session, const char *arguments) {
    (void)arguments;
    size_t count;
    const struct metric_description *metrics = analysis_metrics(session->reading->analysis, &count);
    AUTO_GRID struct grid grid = {.alignment = "llll"};
    json_auto_t *list = json_array();
    for (size_t row = 0; row <= count; row++) {
        const struct metric_description *metric =
            row ? &metrics[row - 1] : &(struct metric_description){"Metric", "Unit", "Meaning"};
        grid_add(&grid, "%s", metric->name);
        grid_add(&grid, "%s", metric->unit);
        grid_add(&grid, "%s", !row ? "Recorded" : metric->recorded ? "yes" : "no");
        grid_add(&grid, "%s", metric->meaning);
        if (row)
            json_array_append_new(list, json_pack("{so so so sb}", "name", json_name(metric->name),
                                                  "unit", json_name(metric->unit), "meaning",
                                                  json_name(metric->meaning), "recorded",
                                                  metric->recorded));
    }
    if (session->format == FORMAT_JSON)
        json_print(session->out, json_pack("{sO}", "metrics", list));
    else
        grid_print(session->out, &grid, session->format);
    return NULL;
}

struct error *run_object_list(struct session *session, const char *arguments) {
    (void)arguments;
    objects_print(session->out, analysis_objects(session->reading->analysis), session->format);
    return NULL;
}

struct error *run_describe(struct session *session, const char *arguments) {
    (void)arguments;
    tokens_print(session->out, session->format);
    return NULL;
}
