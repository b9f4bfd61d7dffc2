#include "views/event_table.h"

#include "expr/shapes.h"

#include <string.h>

// Every token that `mobj import` needs to give the same numbers back.
static const char *const exported_tokens[] = {
    "TSTAMP",      "KIND",    "PID",       "TID",       "THRID",    "PROCESS_UID", "THREAD_UID",
    "ASID",        "CPUID",   "HW_CORE",   "HW_SOCKET", "HW_NODE",  "PC",          "VADDR",
    "PADDR",       "ORIGIN",  "REASON",    "IS_LOAD",   "IS_STORE", "IS_ATOMIC",   "SIZE",
    "PERIOD",      "WEIGHT",  "MEM_SRC",   "MEM_LEVEL", "IS_HITM",  "IS_REMOTE",   "IS_TLB_MISS",
    "EA_PAGESIZE", "EA_LGRP", "IS_KERNEL", "IS_SPIN",   "IS_WAIT",  "WAIT_KIND",   "EVT_TIME",
    "WAIT_TIME",   "EXPID",
};

static size_t source_of(struct event_table *table, const char *expression) {
    ARRAY_EACH(earlier, &table->expressions)
        if (strcmp(*earlier, expression) == 0)
            return earlier - table->expressions.items;
    ARRAY_PUSH(&table->expressions, copy_string(expression));
    return table->expressions.count - 1;
}

const char *add_unique_heading(string_list *headings, const char *heading,
                               int (*compare)(const char *, const char *)) {
    struct text unique = {0};
    text_add_printable(&unique, heading);
    for (size_t i = 0; i < headings->count; i++)
        if (compare(headings->items[i], text_string(&unique)) == 0) {
            text_add(&unique, "_");
            i = SIZE_MAX; // starts again
        }
    ARRAY_PUSH(headings, text_take(&unique));
    return headings->items[headings->count - 1];
}

// DuckDB and Spark ignore the case of headings.
static struct event_column *add_column(struct event_table *table, const char *heading,
                                       const char *expression) {
    ARRAY_PUSH(&table->columns,
               (struct event_column){add_unique_heading(&table->headings, heading, strcasecmp),
                                     source_of(table, expression)});
    return &table->columns.items[table->columns.count - 1];
}

static void add_value(struct event_table *table, const char *expression) {
    add_column(table, expression, expression)->token = token_find(expression);
}

// Takes the labeler.
static void add_labels(struct event_table *table, const char *heading, const char *expression,
                       struct labeler *labeler) {
    struct event_column *column = add_column(table, heading, expression);
    column->labels.labeler = column->labeler = labeler;
    column->is_by_space = shape_is_virtual_address(labeler_shape(labeler));
    if (column->is_by_space)
        table->space_source = source_of(table, "ASID");
}

static struct error *add_usual_values(struct event_table *table) {
    for (size_t i = 0; i < COUNT_OF(exported_tokens); i++)
        add_value(table, exported_tokens[i]);
    if (experiment_file_count(analysis_experiment(table->analysis)) == 1)
        add_value(table, "ATSTAMP");
    struct labeler *counters;
    TRY(analysis_labeler(table->analysis, "COUNTER", &counters));
    add_labels(table, "COUNTER_NAME", "COUNTER", counters);
    return NULL;
}

// Labels that are not names come last, so that the other columns stay where scripts expect them.
enum round {
    KEYS_AND_NAMES,
    OTHER_LABELS
};

static struct error *add_object(struct event_table *table, const char *text, enum round round) {
    const struct object *object = objects_find(analysis_objects(table->analysis), text);
    const char *name = object ? object->name : text;
    // As a key, -1 is unknown.
    AUTO_FREE char *term =
        object ? copy_string(object->term)
               : format_string("KNOWN(%s) ? (%s) : " UNKNOWN_EXPRESSION, text, text);
    CLEANUP(labeler_cleanup) struct labeler *labeler = NULL;
    TRY(analysis_labeler(table->analysis, text, &labeler));
    AUTO_FREE char *key = format_string("%s%s", name, token_find(name) ? "_key" : "");
    AUTO_FREE char *label = format_string("%s_label", name);
    if (round == KEYS_AND_NAMES)
        add_column(table, key, term);
    if (labeler_has_labels(labeler) &&
        round == (labeler_key_limit(labeler) ? KEYS_AND_NAMES : OTHER_LABELS))
        add_labels(table, label, term, TAKE(labeler));
    return NULL;
}

static struct error *add_metrics(struct event_table *table, const char *list) {
    AUTO_FREE char *metrics = copy_string(list ?: "");
    for (char *rest = metrics, *metric; (metric = strsep(&rest, ",: "));) {
        if (!*metric)
            continue;
        AUTO_FREE char *expression = NULL;
        TRY(metric_expression(table->analysis, metric, &expression));
        AUTO_FREE char *heading = format_string("cost_%s", metric);
        add_column(table, heading, expression);
    }
    return NULL;
}

struct error *event_table_init(struct event_table *table, struct analysis *analysis,
                               const struct event_table_request *request) {
    table->analysis = analysis;
    if ((request->values ? request->values->count : 0) + request->objects->count >
        SCAN_COLUMNS_LIMIT)
        return error_usage("at most %d columns can be read at once", SCAN_COLUMNS_LIMIT);
    if (request->values) {
        ARRAY_EACH(value, request->values)
            add_value(table, *value);
    } else {
        TRY(add_usual_values(table));
    }
    ARRAY_EACH(object, request->objects)
        TRY(add_object(table, *object, KEYS_AND_NAMES));
    TRY(add_metrics(table, request->metrics));
    ARRAY_EACH(object, request->objects)
        TRY(add_object(table, *object, OTHER_LABELS));
    if (!table->columns.count)
        return error_usage("the events have no column; name a token, an object or a metric");
    struct scan_request scan = {request->filter, (const char *const *)table->expressions.items,
                                table->expressions.count};
    return scan_open(analysis, &scan, &table->scan);
}

void event_table_deinit(struct event_table *table) {
    ARRAY_EACH(column, &table->columns) {
        label_cache_clear(&column->labels);
        labeler_cleanup(&column->labeler);
    }
    ARRAY_FREE(&table->columns);
    string_list_deinit(&table->headings);
    string_list_deinit(&table->expressions);
    scan_cleanup(&table->scan);
}
