#include "support/made_up_experiment.h"

#include "store/facts.h"
#include "support/unit.h"

#include <inttypes.h>
#include <string.h>

static struct text answer;

struct writer *begin_experiment(const char *name) {
    struct writer *writer = NULL;
    assert_ok(
        writer_create(&(struct writer_options){scratch_path(name), WRITER_WHOLE, true}, &writer));
    struct catalog *catalog = writer_catalog(writer);
    fact_set_text(catalog, FACT_SOURCE, "clock");
    fact_set_text(catalog, FACT_MEM_UNIT, "ns");
    catalog_add_process(catalog, &(struct process_row){.pid = 100, .name = "server"});
    catalog_add_space(catalog, &(struct space_row){.process = 1, .program = "/bin/server"});
    catalog_add_thread(catalog, &(struct thread_row){0, 1, 100, 1, .name = "main"});
    return writer;
}

void end_experiment(struct writer *writer) {
    assert_ok(writer_finish(writer));
    writer_destroy(writer);
}

void add_cells(struct writer *writer, size_t count, const struct event_cell *cells) {
    struct event event = {0};
    event_set(&event, COLUMN_THREAD, 1);
    event_set(&event, COLUMN_SPACE, 1);
    for (; cells->column != COLUMN_COUNT; cells++)
        event_set(&event, cells->column, cells->value);
    while (count--)
        assert_ok(writer_add(writer, &event));
}

struct analysis *open_experiments(const char *names, const char *rc) {
    const char *paths[4];
    struct definition_source source = {DEFINITION_RC_FILE, scratch_path("test.rc")};
    struct analysis_options options = {paths, 0, &source, rc != NULL, .skip_startup_files = true};
    AUTO_FREE char *copy = copy_string(names);
    for (char *name = strtok(copy, " "); name; name = strtok(NULL, " "))
        paths[options.path_count++] = scratch_path(name);
    if (rc) {
        AUTO_FCLOSE FILE *file = fopen(source.text, "w");
        fputs(rc, file);
    }
    struct analysis *analysis = NULL;
    assert_ok(analysis_open(&options, &analysis));
    return analysis;
}

static void ask(struct analysis *analysis, const struct query *query, struct table *table) {
    assert_ok(query_run(analysis, query, table));
    text_deinit(&answer);
}

static void add_row(const struct table *table, size_t index) {
    const struct table_row *row = &table->rows[index];
    for (size_t i = 0; i < table->object_count; i++) {
        const char *label = row->labels ? row->labels[i] : NULL;
        bool is_named = label && table->objects[i].style == KEY_NAMED;
        text_format(&answer, "%s%s", i ? "," : "",
                    is_named ? label : table_key_text(table, index, i).text);
        if (label && !is_named)
            text_format(&answer, "(%s)", label);
    }
    for (size_t i = 0; i < table->metric_count; i++) {
        text_add(&answer, i ? "," : "=");
        if (!table->metrics[i].recorded)
            text_add(&answer, "-");
        else if (table->metrics[i].form == METRIC_RATIO)
            text_format(&answer, "%g", row->values[i].ratio);
        else
            text_format(&answer, "%" PRIu64, row->values[i].count);
    }
}

const char *rows_of(struct analysis *analysis, struct query query) {
    AUTO_TABLE struct table table = {0};
    ask(analysis, &query, &table);
    for (size_t row = 0; row < table.row_count; row++) {
        text_add(&answer, row ? "; " : "");
        add_row(&table, row);
    }
    return text_string(&answer);
}

const char *metrics_of(struct analysis *analysis, struct query query) {
    AUTO_TABLE struct table table = {0};
    ask(analysis, &query, &table);
    for (size_t i = 0; i < table.metric_count; i++)
        text_format(&answer, "%s%s", i ? " " : "", table.metrics[i].name);
    return text_string(&answer);
}

const char *notes_of(struct analysis *analysis, struct query query) {
    AUTO_TABLE struct table table = {0};
    ask(analysis, &query, &table);
    ARRAY_EACH(note, &table.notes)
        text_format(&answer, "%s\n", *note);
    return text_string(&answer);
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (!strstr(text, part)) {
        print_error("\"%s\" lacks \"%s\"\n", text, part);
        _fail(file, line);
    }
}
