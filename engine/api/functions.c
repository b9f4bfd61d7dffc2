// The functions of mobj.h.
#include "api/event_stream.h"
#include "api/mobj.h"
#include "api/table_stream.h"
#include "diagnose/diagnose.h"
#include "diagnose/diagnosis_json.h"
#include "expr/vector.h"
#include "query/objects/rc_files.h"
#include "views/info_json.h"
#include "views/json.h"

#include <errno.h>

// Those of any function. Each has a handle_work of its own, which reads the ones that it set.
struct arguments {
    const char *const *paths;
    const char *name, *expression, *by, *filter, *metrics, *sort, *columns;
    uint64_t count, bytes;
    struct ArrowArrayStream *stream;
    char **json;
};

static struct error null_argument_error = {
    ERROR_USAGE, .message = "an argument that the function needs is NULL"};

static mobj_error *call(mobj_experiment *experiment, bool has_arguments, handle_work *work,
                        struct arguments arguments) {
    if (arguments.stream)
        *arguments.stream = (struct ArrowArrayStream){0};
    if (arguments.json)
        *arguments.json = NULL;
    return (mobj_error *)(experiment && has_arguments ? handle_run(experiment, work, &arguments)
                                                      : &null_argument_error);
}

const char *mobj_version(void) {
    return MOBJ_VERSION;
}

enum mobj_cause mobj_error_cause(const mobj_error *error) {
    const struct error *inside = (const struct error *)error;
    if (inside && inside->system_code == ENOMEM)
        return MOBJ_CAUSE_MEMORY;
    return !inside || inside->kind == ERROR_USAGE ? MOBJ_CAUSE_USAGE : MOBJ_CAUSE_FAILURE;
}

const char *mobj_error_message(const mobj_error *error) {
    return error ? ((const struct error *)error)->message : "";
}

void mobj_error_free(mobj_error *error) {
    if ((struct error *)error != &null_argument_error)
        handle_destroy_error((struct error *)error);
}

static struct error *open_files(mobj_experiment *experiment, void *context) {
    const struct arguments *given = context;
    if (!given->count)
        return error_usage("name at least one experiment");
    // Files are opened again as threads need them, perhaps after the host has changed its folder.
    CLEANUP(string_list_deinit) string_list paths = {0};
    for (size_t i = 0; i < given->count; i++) {
        if (!given->paths[i])
            return &null_argument_error;
        ARRAY_PUSH(&experiment->names, copy_string(given->paths[i]));
        ARRAY_PUSH(&paths, realpath(given->paths[i], NULL) ?: copy_string(given->paths[i]));
    }
    struct analysis_options options = {(const char *const *)paths.items, paths.count,
                                       .skip_startup_files = true};
    TRY(analysis_open(&options, &experiment->analysis));
    for (size_t i = 0; i < given->count; i++)
        experiment_rename(analysis_experiment(experiment->analysis), i + 1, given->paths[i]);
    return NULL;
}

mobj_error *mobj_open(const char *const *paths, size_t count, mobj_experiment **out) {
    mobj_experiment *experiment = handle_create();
    mobj_error *error = experiment ? call(experiment, out && (paths || !count), open_files,
                                          (struct arguments){paths, .count = count})
                                   : (mobj_error *)&no_memory_error;
    if (error)
        mobj_close(TAKE(experiment));
    if (out)
        *out = experiment;
    return error;
}

void mobj_close(mobj_experiment *experiment) {
    if (experiment)
        handle_release(experiment);
}

static struct error *set_limits(mobj_experiment *experiment, void *context) {
    const struct arguments *given = context;
    return analysis_set_limits(experiment->analysis, given->count, given->bytes);
}

mobj_error *mobj_limit(mobj_experiment *experiment, unsigned threads, uint64_t bytes) {
    return call(experiment, true, set_limits, (struct arguments){.count = threads, .bytes = bytes});
}

static struct error *read_all(mobj_experiment *experiment, void *context) {
    (void)context;
    const struct experiment *files = analysis_experiment(experiment->analysis);
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(files);
    uint64_t values[BATCH_ROWS];
    for (size_t chunk = 0; chunk < experiment_chunk_count(files); chunk++) {
        const struct chunk_summary *summary = experiment_chunk(files, chunk);
        chunk_reader_seek(reader, chunk);
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            for (size_t row = 0; summary->columns[column].known && row < summary->rows;
                 row += BATCH_ROWS)
                TRY(chunk_reader_read(reader, column, row, min_u64(BATCH_ROWS, summary->rows - row),
                                      values, NULL));
    }
    return NULL;
}

mobj_error *mobj_verify(mobj_experiment *experiment) {
    return call(experiment, true, read_all, (struct arguments){0});
}

static struct error *define(mobj_experiment *experiment, void *context) {
    const struct arguments *given = context;
    return objects_define_named(analysis_objects(experiment->analysis), given->name,
                                given->expression, "mobj_define");
}

mobj_error *mobj_define(mobj_experiment *experiment, const char *name, const char *expression) {
    return call(experiment, name && expression, define,
                (struct arguments){.name = name, .expression = expression});
}

static struct error *load_rc(mobj_experiment *experiment, void *context) {
    return objects_load_file(analysis_objects(experiment->analysis),
                             ((struct arguments *)context)->name);
}

mobj_error *mobj_load_rc(mobj_experiment *experiment, const char *path) {
    return call(experiment, path, load_rc, (struct arguments){.name = path});
}

static struct error *load_machine(mobj_experiment *experiment, void *context) {
    return objects_load_model(analysis_objects(experiment->analysis),
                              ((struct arguments *)context)->name);
}

mobj_error *mobj_load_machine(mobj_experiment *experiment, const char *model) {
    return call(experiment, model, load_machine, (struct arguments){.name = model});
}

static struct error *report(mobj_experiment *experiment, void *context) {
    const struct arguments *given = context;
    struct query query = {given->filter, .metrics = given->metrics, .sort = given->sort,
                          .limit = given->count};
    CLEANUP(string_list_deinit) string_list objects = {0};
    if (given->by && *given->by)
        TRY(split_objects(given->by, &objects, &query));
    return table_stream_init(given->stream, experiment, &query);
}

mobj_error *mobj_report(mobj_experiment *experiment, const char *by, const char *filter,
                        const char *metrics, const char *sort, uint64_t limit,
                        struct ArrowArrayStream *out) {
    return call(experiment, out, report,
                (struct arguments){.by = by,
                                   .filter = filter,
                                   .metrics = metrics,
                                   .sort = sort,
                                   .count = limit,
                                   .stream = out});
}

static struct error *events(mobj_experiment *experiment, void *context) {
    const struct arguments *given = context;
    CLEANUP(string_list_deinit) string_list objects = {0}, values = {0};
    if (given->by && *given->by)
        TRY(split_list(given->by, &objects));
    if (given->columns && *given->columns)
        TRY(split_list(given->columns, &values));
    struct event_table_request request = {given->filter, given->columns ? &values : NULL, &objects,
                                          given->metrics};
    return event_stream_init(given->stream, experiment, &request);
}

mobj_error *mobj_events(mobj_experiment *experiment, const char *by, const char *filter,
                        const char *metrics, const char *columns, struct ArrowArrayStream *out) {
    return call(
        experiment, out, events,
        (struct arguments){
            .by = by, .filter = filter, .metrics = metrics, .columns = columns, .stream = out});
}

static struct error *find_faults(mobj_experiment *experiment, void *context) {
    const struct arguments *given = context;
    AUTO_DIAGNOSIS struct diagnosis diagnosis = {0};
    TRY(diagnose(experiment->analysis, &(struct diagnose_request){given->filter}, &diagnosis));
    json_auto_t *json = diagnosis_to_json(&diagnosis, diagnosis.findings.count);
    handle_add_warnings(experiment, json);
    *given->json = json_text(json);
    return NULL;
}

mobj_error *mobj_diagnose(mobj_experiment *experiment, const char *filter, char **json) {
    return call(experiment, json, find_faults, (struct arguments){.filter = filter, .json = json});
}

static struct error *describe(mobj_experiment *experiment, void *context) {
    json_auto_t *info = NULL;
    TRY(info_to_json(experiment->analysis, &experiment->names, &info));
    const struct objects *objects = analysis_objects(experiment->analysis);
    json_t *expressions = json_object();
    for (size_t i = 0; i < objects_count(objects); i++)
        json_object_set_new(expressions, objects_at(objects, i)->name,
                            json_name(objects_at(objects, i)->expression));
    json_object_set_new(info, "objects", expressions);
    *((struct arguments *)context)->json = json_text(info);
    return NULL;
}

mobj_error *mobj_info(mobj_experiment *experiment, char **json) {
    return call(experiment, json, describe, (struct arguments){.json = json});
}
