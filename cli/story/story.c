#include "story/story.h"

#include "output/scaling.h"
#include "query/filter.h"
#include "store/geometry.h"
#include "story/parts.h"

#include <unistd.h>

enum {
    ADDRESSES = 400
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
            json_array_append_new(tables, exhibit_as_shown(exhibit, EXHIBIT_LEADING_ROWS));
    TRY(add_sources(illustration));
    if (value_named(finding, "footprint"))
        TRY(add_addresses(illustration));
    return is_about_waiting(finding) ? add_threads(illustration) : NULL;
}

static void explain_parts(json_t *breakdown) {
    static const char *const meanings[][2] = {
        {"compute", "in the program, apart from loads and stores"},
        {"memory", "at loads and stores, cache hits included"},
        {"kernel", "in system calls and page faults"},
        {"spin", "waiting in a loop, on a CPU"},
        {"lock-wait", "asleep on a lock or a barrier"},
        {"blocked", "asleep for another reason, such as I/O"},
        {"preempted", "ready to run, but without a CPU"},
        {"unsampled", "running, but not sampled"},
    };
    for (size_t index = 0; index < json_array_size(breakdown); index++) {
        json_t *part = json_array_get(breakdown, index);
        for (size_t i = 0; i < COUNT_OF(meanings); i++)
            if (strcmp(json_string_value(json_object_get(part, "name")), meanings[i][0]) == 0)
                json_object_set_new(part, "meaning", json_string(meanings[i][1]));
    }
}

struct error *story_of_run(struct analysis *analysis, const struct diagnosis *diagnosis,
                           size_t limit, json_t **story) {
    size_t count = min_u64(diagnosis->findings.count, limit ?: SIZE_MAX);
    json_auto_t *json = diagnosis_to_json(diagnosis, count);
    json_object_update_new(
        json, json_pack("{so so so}", "command", json_name(diagnosis->command), "all_findings",
                        json_count(diagnosis->findings.count), "line_size",
                        json_count(catalog_line_size(analysis_catalog(analysis)))));
    explain_parts(json_object_get(json, "breakdown"));
    for (size_t i = 0; i < count; i++)
        TRY(illustrate(&(struct illustration){analysis, diagnosis->filter,
                                              &diagnosis->findings.items[i],
                                              json_array_get(json_object_get(json, "findings"), i)},
                       diagnosis->command));
    TRY(add_top_tables(analysis, diagnosis, json));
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

static json_t *index_json(const struct file_findings *found) {
    CLEANUP(finding_deinit) struct finding holder = {0};
    file_findings_index(found, &holder);
    return found->has_index ? exhibit_as_shown(holder.exhibits.items, SIZE_MAX) : json_null();
}

struct error *story_of_files(struct analysis *analysis, const struct file_findings *found,
                             json_t *scaling, size_t limit, json_t **report) {
    json_t *runs = json_array();
    json_auto_t *json = json_pack("{ss so so so sO so so}", "version", MOBJ_VERSION, "filter",
                                  json_name(found->filter), "range", json_name(found->range),
                                  "note", json_name(found->why_not_together), "scaling", scaling,
                                  "index", index_json(found), "runs", runs);
    ARRAY_EACH(judged, &found->shown) {
        json_t *story = NULL;
        TRY(story_of_run(analysis, &(*judged)->diagnosis, limit, &story));
        json_object_set_new(story, "title", json_name((*judged)->title));
        json_array_append_new(runs, story);
    }
    *report = TAKE(json);
    return NULL;
}
