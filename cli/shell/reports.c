// The commands that show something.
#include "shell/session.h"

#include "grammar/lines.h"
#include "output/file_findings.h"
#include "output/info.h"
#include "output/views.h"
#include "views/costs.h"

#include <inttypes.h>
#include <string.h>

static struct error *show_table(struct session *session, struct query query, const char *objects) {
    CLEANUP(string_list_deinit) string_list storage = {0};
    TRY(split_objects(objects, &storage, &query));
    struct table table = {0};
    TRY(query_run(session->reading->analysis, &query, &table));
    table_deinit(&session->last);
    session->last = table;
    table_print(session->out, &table, session->format, true);
    return NULL;
}

struct error *run_object(struct session *session, const char *arguments) {
    return show_table(session, session->settings, arguments);
}

#define TABLE_COMMAND(name, objects)                                                               \
    struct error *name(struct session *session, const char *arguments) {                           \
        (void)arguments;                                                                           \
        return run_object(session, objects);                                                       \
    }

TABLE_COMMAND(run_data_objects, "DataObject")
TABLE_COMMAND(run_functions, "Function")
TABLE_COMMAND(run_lines, "SourceLine")
TABLE_COMMAND(run_pcs, "Instruction")

struct error *run_thread_list(struct session *session, const char *arguments) {
    (void)arguments;
    return show_table(session, (struct query){.metrics = "events", .sort = "name"},
                      "PID,THRID,THREAD_UID");
}

struct error *run_cpu_list(struct session *session, const char *arguments) {
    (void)arguments;
    return show_table(session, (struct query){.metrics = "samples", .sort = "name"},
                      "CPUID,HW_CORE,HW_SOCKET,HW_NODE");
}

// The table of the events whose token is one of the ids.
static struct error *show_some(struct session *session, const char *token, const number_list *ids,
                               const char *objects) {
    AUTO_TEXT struct text clause = {0};
    text_format(&clause, "%s IN (", token);
    ARRAY_EACH(id, ids)
        text_format(&clause, "%" PRIu64 "%s", *id, id + 1 < ids->items + ids->count ? "," : ")");
    struct query query = session->settings;
    AUTO_FREE char *filter = filter_compose(query.filter, FILTER_AND, clause.bytes);
    query.filter = filter;
    return show_table(session, query, objects);
}

struct error *run_data_single(struct session *session, const char *arguments) {
    const struct catalog *catalog = analysis_catalog(session->reading->analysis);
    AUTO_FREE char *name = unquoted_copy(arguments);
    AUTO_ARRAY number_list ids = {0};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_VARIABLES); id++)
        if (strcmp(catalog_variable(catalog, id)->name, name) == 0)
            ARRAY_PUSH(&ids, id);
    if (!ids.count)
        return error_usage("no sampled variable is named '%s'; `data_objects` lists them", name);
    return show_some(session, "DOBJ", &ids, "DataObject,Field,Access");
}

struct error *run_fsingle(struct session *session, const char *arguments) {
    const struct catalog *catalog = analysis_catalog(session->reading->analysis);
    AUTO_FREE char *name = unquoted_copy(arguments);
    CLEANUP(function_set_deinit) struct function_set functions = {0};
    TRY(function_set_init(&functions, catalog, name));
    AUTO_ARRAY number_list ids = {0};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FUNCTIONS); id++)
        if (functions.has[id])
            ARRAY_PUSH(&ids, id);
    return show_some(session, "LEAF", &ids, "Function,SourceLine");
}

static struct error *show_view(struct session *session, view_shower *show, const char *arguments) {
    AUTO_FREE char *name = unquoted_copy(arguments);
    return show(session->out, &(struct view_request){session->reading->analysis, &session->settings,
                                                     name, session->format});
}

// Without a name, the view is of the costliest known key of the token.
static struct error *show_view_of_top(struct session *session, view_shower *show,
                                      const char *arguments, const char *token,
                                      const char *prefix) {
    if (*arguments)
        return show_view(session, show, arguments);
    AUTO_TABLE struct table table = {0};
    struct query query = {.filter = session->filter,
                          .by = {token},
                          .by_count = 1,
                          .metrics = session->settings.metrics,
                          .limit = 2,
                          .bare = true};
    TRY(query_run(session->reading->analysis, &query, &table));
    for (size_t row = 0; row < table.row_count; row++)
        if (table.rows[row].keys[0].known) {
            AUTO_FREE char *key =
                format_string("%s#%" PRIu64, prefix, table.rows[row].keys[0].value);
            return show_view(session, show, key);
        }
    return error_new("no event that passes the filter has a known %s; give a name", token);
}

struct error *run_data_layout(struct session *session, const char *arguments) {
    return show_view_of_top(session, layout_show, arguments, "DATA_TYPE", "type");
}

struct error *run_callers(struct session *session, const char *arguments) {
    return show_view_of_top(session, callers_show, arguments, "LEAF", "");
}

struct error *run_calltree(struct session *session, const char *arguments) {
    return show_view(session, calltree_show, arguments);
}

struct error *run_source(struct session *session, const char *arguments) {
    return show_view(session, source_show, arguments);
}

struct error *run_disasm(struct session *session, const char *arguments) {
    return show_view(session, disasm_show, arguments);
}

struct error *run_timeline(struct session *session, const char *arguments) {
    return show_view(session, timeline_show, arguments);
}

struct error *run_diagnose(struct session *session, const char *arguments) {
    (void)arguments;
    return findings_show(session->out, session->reading->analysis, &session->settings,
                         session->format);
}

struct error *run_header(struct session *session, const char *arguments) {
    (void)arguments;
    return info_show(session->out, session->reading->analysis, &session->reading->files,
                     session->format);
}

struct error *run_overview(struct session *session, const char *arguments) {
    (void)arguments;
    size_t count, chosen = 0;
    const struct metric_description *described =
        analysis_metrics(session->reading->analysis, &count);
    AUTO_TEXT struct text metrics = {0};
    for (size_t i = 0; i < count && chosen < QUERY_METRICS_LIMIT; i++)
        if (described[i].recorded)
            text_format(&metrics, "%s%s", chosen++ ? "," : "", described[i].name);
    AUTO_TABLE struct table table = {0};
    TRY(query_run(session->reading->analysis,
                  &(struct query){.filter = session->filter, .metrics = metrics.bytes}, &table));
    if (session->format != FORMAT_TEXT) {
        table_print(session->out, &table, session->format, false);
        return NULL;
    }
    AUTO_GRID struct grid grid = {.alignment = "lr", .headless = true};
    for (size_t i = 0; i < table.metric_count; i++) {
        grid_add(&grid, "%s", table.metrics[i].name);
        grid_add(&grid, "%s", show_metric(&table.metrics[i], table.metrics[i].total).text);
    }
    print_filter(session->out, table.filter);
    grid_print(session->out, &grid, FORMAT_TEXT);
    return NULL;
}
