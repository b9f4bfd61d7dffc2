#include "story/story.h"

#include "output/findings.h"
#include "output/scaling.h"
#include "query/filter.h"
#include "store/geometry.h"
#include "story/parts.h"

#include <unistd.h>

enum {
    TOP_ROWS = 10,
    ADDRESSES = 400,
    FILES_TOLD_APART = 4,
};

static struct error *add_addresses(const struct illustration *illustration) {
    AUTO_FREE char *filter =
        filter_compose(illustration->finding->filter, FILTER_AND, "KNOWN(VADDR) && KNOWN(TSTAMP)");
    AUTO_TABLE struct table samples = {0};
    TRY(query_run(illustration->analysis,
                  &(struct query){filter, .by = {"TSTAMP", "VADDR"}, .by_count = 2,
                                  .metrics = "events", .sort = "name", .limit = ADDRESSES,
                                  .bare = true},
                  &samples));
    json_t *list = json_array();
    for (size_t row = 0; row < samples.row_count; row++)
        json_array_append_new(list, json_pack("[oo]", json_count(samples.rows[row].keys[0].value),
                                              json_address(samples.rows[row].keys[1].value)));
    json_object_set_new(illustration->json, "addresses", list);
    return NULL;
}

static bool is_about_waiting(const struct finding *finding) {
    enum loss loss = finding->kind->loss;
    return loss == LOSS_SERIAL || loss == LOSS_LOCKS || loss == LOSS_SLEEP ||
           loss == LOSS_SPINNING || finding->kind->calls_futex ||
           (loss == LOSS_IMBALANCE && !value_named(finding, "by"));
}

static struct error *illustrate(const struct illustration *illustration, const char *command) {
    const struct finding *finding = illustration->finding;
    if (finding->trial) {
        AUTO_TEXT struct text line = {0};
        text_add(&line, "mobj try ");
        text_add_shell_word(&line, finding->trial);
        text_format(&line, " -- %s", command);
        json_object_set_new(illustration->json, "try_command", json_name(line.bytes));
    }
    json_t *tables = json_array();
    json_object_set_new(illustration->json, "tables", tables);
    ARRAY_EACH(exhibit, &finding->exhibits)
        if (exhibit->cells.count && exhibit->title)
            json_array_append_new(tables, exhibit_as_shown(exhibit));
    TRY(add_sources(illustration));
    if (value_named(finding, "footprint"))
        TRY(add_addresses(illustration));
    return is_about_waiting(finding) ? add_threads(illustration) : NULL;
}

struct top_table {
    const char *name, *title, *object, *clause;
    const char *metrics[2]; // the first that was recorded, or else samples
};

static const struct top_table top_tables[] = {
    {"levels", "Where the hardware found the data", "Level", "KNOWN(MEM_LEVEL)", {"mem"}},
    {"functions", "Costliest functions", "Function", "1", {"cpu", "mem"}},
    {"lines", "Costliest source lines", "SourceLine", "1", {"cpu", "mem"}},
    {"data", "Costliest data", "DataObject", "KNOWN(VADDR)", {"mem"}},
};

static const char *metric_for(struct analysis *analysis, const struct top_table *top) {
    for (size_t i = 0; i < COUNT_OF(top->metrics); i++)
        if (top->metrics[i] && analysis_has_metric(analysis, top->metrics[i]))
            return top->metrics[i];
    return "samples";
}

static struct error *add_top_table(struct analysis *analysis, const char *run_filter,
                                   const struct top_table *top, json_t *tables) {
    const char *metric = metric_for(analysis, top);
    AUTO_FREE char *filter = filter_compose(run_filter, FILTER_AND, top->clause);
    AUTO_TABLE struct table table = {0};
    TRY(query_run(analysis,
                  &(struct query){filter, .by = {top->object}, .by_count = 1, .metrics = metric,
                                  .sort = metric, .limit = TOP_ROWS},
                  &table));
    const char *const columns[] = {"share", metric, top->object, NULL};
    CLEANUP(finding_deinit) struct finding holder = {0};
    finding_begin_exhibit(&holder, top->name, top->title, columns);
    bool has_known = false;
    for (size_t i = 0; i < table.row_count && table.rows[i].values[0].count; i++) {
        const struct table_row *row = &table.rows[i];
        uint64_t cost = row->values[0].count;
        const char *label = row->labels ? row->labels[0] : NULL;
        has_known |= row->keys[0].known;
        FINDING_ADD_ROW(&holder, SHARE_VALUE((double)cost / (double)table.metrics[0].total.count),
                        strcmp(table.metrics[0].unit, "ns") ? COUNT_VALUE(cost) : TIME_VALUE(cost),
                        text_value(copy_string(label ?: table_key_text(&table, i, 0).text)));
    }
    if (has_known)
        json_array_append_new(tables, exhibit_as_shown(holder.exhibits.items));
    return NULL;
}

struct error *story_of_run(struct analysis *analysis, const struct diagnose_request *request,
                           size_t limit, json_t **story) {
    AUTO_DIAGNOSIS struct diagnosis diagnosis = {0};
    TRY(diagnose(analysis, request, &diagnosis));
    size_t count = min_u64(diagnosis.findings.count, limit ?: SIZE_MAX);
    json_auto_t *json = diagnosis_to_json(&diagnosis, count);
    json_t *tables = json_array();
    json_object_update_new(json,
                           json_pack("{so so so}", "tables", tables, "all_findings",
                                     json_count(diagnosis.findings.count), "line_size",
                                     json_count(catalog_line_size(analysis_catalog(analysis)))));
    for (size_t i = 0; i < count; i++)
        TRY(illustrate(&(struct illustration){analysis, diagnosis.filter,
                                              &diagnosis.findings.items[i],
                                              json_array_get(json_object_get(json, "findings"), i)},
                       diagnosis.command));
    for (size_t i = 0; i < COUNT_OF(top_tables); i++)
        TRY(add_top_table(analysis, diagnosis.filter, &top_tables[i], tables));
    json_object_set_new(json, "command", json_name(diagnosis.command));
    *story = TAKE(json);
    return NULL;
}

// Counted from 1, as EXPID is; 0 where none has the name.
static size_t file_named_as(const string_list *files, const json_t *path) {
    for (size_t i = 0; json_is_string(path) && i < files->count; i++)
        if (strcmp(file_name_of(files->items[i]), file_name_of(json_string_value(path))) == 0)
            return i + 1;
    return 0;
}

struct error *scaling_beside(const string_list *files, json_t **scaling) {
    *scaling = json_null();
    if (files->count < 2)
        return NULL;
    const char *first = files->items[0];
    AUTO_FREE char *folder = copy_substring(first, (size_t)(file_name_of(first) - first));
    AUTO_FREE char *path = format_string("%s%s", folder, SCALING_FILE);
    ARRAY_EACH(file, files)
        if (!starts_with(*file, folder) || file_name_of(*file) != *file + strlen(folder))
            return NULL;
    if (access(path, F_OK))
        return NULL;
    json_error_t mistake;
    json_auto_t *json = json_load_file(path, 0, &mistake);
    if (!json_is_array(json_object_get(json, "runs")))
        return error_new("%s is not what `mobj scale` wrote (%s); remove it, or run that again",
                         path, json ? "it has no runs" : mistake.text);
    size_t typical = file_named_as(files, json_object_get(json, "file"));
    json_object_set_new(json, "experiment", json_count(typical));
    if (typical)
        *scaling = TAKE(json);
    return NULL;
}

// An `experiment` of 0 is all of them together.
static struct error *add_run(struct analysis *analysis, const string_list *files, size_t experiment,
                             struct diagnose_request request, size_t limit, json_t *runs) {
    AUTO_FREE char *together = format_string("%zu files together", files->count);
    request.experiment = files->count > 1 ? experiment : 0;
    json_t *story = NULL;
    TRY(story_of_run(analysis, &request, limit, &story));
    json_object_set_new(story, "title",
                        json_name(experiment ? files->items[experiment - 1] : together));
    json_array_append_new(runs, story);
    return NULL;
}

struct error *story_of_files(struct analysis *analysis, const string_list *files,
                             const struct diagnose_request *request, size_t limit,
                             json_t **report) {
    json_t *scaling;
    TRY(scaling_beside(files, &scaling));
    json_t *runs = json_array();
    json_auto_t *json = json_pack("{ss so so so}", "version", MOBJ_VERSION, "filter",
                                  json_name(request->filter), "scaling", scaling, "runs", runs);
    size_t typical = (size_t)json_integer_value(json_object_get(scaling, "experiment"));
    if (typical || files->count > FILES_TOLD_APART)
        TRY(add_run(analysis, files, typical, *request, limit, runs));
    else
        for (size_t experiment = 1; experiment <= files->count; experiment++)
            TRY(add_run(analysis, files, experiment, *request, limit, runs));
    *report = TAKE(json);
    return NULL;
}
