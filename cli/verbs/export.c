#include "expr/tokens.h"
#include "labels/labels.h"
#include "query/objects/objects.h"
#include "query/run/scan.h"
#include "reading.h"
#include "views/calls.h"

#include <inttypes.h>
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

struct export {
    struct analysis *analysis;
    string_list headings, expressions;
    ARRAY(struct labeler *) labelers; // for each column; NULL for one that shows its number
};

static void export_deinit(struct export *export) {
    string_list_deinit(&export->headings);
    string_list_deinit(&export->expressions);
    ARRAY_EACH(labeler, &export->labelers)
        labeler_cleanup(labeler);
    ARRAY_FREE(&export->labelers);
}

// A heading that is taken, whatever its case, gets underscores: DuckDB and Spark ignore case.
static void add_column(struct export *export, const char *heading, const char *expression,
                       struct labeler *labeler) {
    struct text unique = {0};
    text_add_printable(&unique, heading);
    for (size_t i = 0; i < export->headings.count; i++)
        if (strcasecmp(export->headings.items[i], unique.bytes) == 0) {
            text_add(&unique, "_");
            i = SIZE_MAX; // starts again
        }
    ARRAY_PUSH(&export->headings, text_take(&unique));
    ARRAY_PUSH(&export->expressions, copy_string(expression));
    ARRAY_PUSH(&export->labelers, labeler);
}

static struct error *add_object(struct export *export, const char *text) {
    const struct object *object = objects_find(analysis_objects(export->analysis), text);
    const char *name = object ? object->name : text;
    // As a key, -1 is unknown.
    AUTO_FREE char *term =
        object ? copy_string(object->term)
               : format_string("KNOWN(%s) ? (%s) : " UNKNOWN_EXPRESSION, text, text);
    struct labeler *labeler = NULL;
    TRY(analysis_labeler(export->analysis, text, &labeler));
    AUTO_FREE char *key = format_string("%s%s", name, token_find(name) ? "_key" : "");
    add_column(export, key, term, NULL);
    // Only a name is the same for every event with that key.
    if (!labeler_key_limit(labeler)) {
        labeler_destroy(labeler);
        return NULL;
    }
    AUTO_FREE char *label = format_string("%s_label", name);
    add_column(export, label, term, labeler);
    return NULL;
}

static struct error *add_metric(struct export *export, const char *metric) {
    AUTO_FREE char *expression = NULL;
    TRY(metric_expression(export->analysis, metric, &expression));
    AUTO_FREE char *heading = format_string("cost_%s", metric);
    add_column(export, heading, expression, NULL);
    return NULL;
}

static struct error *choose_columns(const struct call *call, struct export *export) {
    for (size_t i = 0; i < COUNT_OF(exported_tokens); i++)
        add_column(export, exported_tokens[i], exported_tokens[i], NULL);
    if (experiment_file_count(analysis_experiment(export->analysis)) == 1)
        add_column(export, "ATSTAMP", "ATSTAMP", NULL);
    struct labeler *counters = NULL;
    TRY(analysis_labeler(export->analysis, "COUNTER", &counters));
    add_column(export, "COUNTER_NAME", "COUNTER", counters);
    AUTO_FREE char *by = call_list(call, "by"), *metrics = call_list(call, "metrics");
    CLEANUP(string_list_deinit) string_list objects = {0};
    if (by)
        TRY(split_list(by, &objects));
    ARRAY_EACH(object, &objects)
        TRY(add_object(export, *object));
    for (char *rest = metrics, *metric; (metric = strsep(&rest, ",: "));)
        if (*metric)
            TRY(add_metric(export, metric));
    return NULL;
}

static void print_decimal(uint64_t value) {
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    while (first < digits + sizeof digits)
        putchar_unlocked(*first++);
}

static void print_rows(const struct export *export, const struct scan_batch *batch) {
    for (size_t row = 0; row < batch->rows; row++)
        for (size_t i = 0; i < export->headings.count; i++) {
            const struct scan_column *column = &batch->columns[i];
            if (column->known[row] && export->labelers.items[i]) {
                AUTO_FREE char *label =
                    label_of(export->labelers.items[i], column->values[row], ANY_SPACE);
                csv_print_text(stdout, label ?: "");
            } else if (column->known[row]) {
                print_decimal(column->values[row]);
            }
            putchar_unlocked(i + 1 < export->headings.count ? ',' : '\n');
        }
}

static struct error *export_csv(const struct call *call, const struct reading *reading) {
    CLEANUP(export_deinit) struct export export = {reading->analysis};
    TRY(choose_columns(call, &export));
    struct scan_request request = {reading->filter, (const char *const *)export.expressions.items,
                                   export.expressions.count};
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(reading->analysis, &request, &scan));
    for (size_t i = 0; i < export.headings.count; i++) {
        csv_print_text(stdout, export.headings.items[i]);
        putchar(i + 1 < export.headings.count ? ',' : '\n');
    }
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        print_rows(&export, &batch);
    } while (batch.rows && !ferror(stdout));
    return NULL;
}

static void print_folded_name(const struct catalog *catalog, uint64_t function) {
    AUTO_FREE char *name = function ? printable_copy(catalog_function(catalog, function)->name)
                                    : copy_string("<Unknown>");
    for (const char *byte = name; *byte; byte++)
        putchar(*byte == ';' ? ':' : *byte);
}

static struct error *export_folded(const struct call *call, const struct reading *reading) {
    if (call_has(call, "by"))
        return error_usage("--by adds columns to CSV; folded stacks have none");
    CLEANUP(calltree_deinit) struct calltree tree = {0};
    TRY(calltree_init(&tree, reading->analysis, &reading->query, 0));
    const struct table_metric *metric = &tree.stacks.metrics[0];
    if (reading->query.metrics && tree.stacks.metric_count > 1)
        return error_usage("folded stacks carry one metric; give one, such as --metrics cpu");
    if (!metric->recorded)
        return error_new("%s was not recorded; `mobj info` lists the metrics that were",
                         metric->name);
    AUTO_ARRAY number_list path = {0};
    ARRAY_EACH(node, &tree.nodes) {
        path.count = node->depth ? node->depth - 1 : 0;
        ARRAY_PUSH(&path, node->function);
        if (!node->exclusive.of[0].count)
            continue;
        for (size_t i = 0; i < path.count; i++) {
            print_folded_name(analysis_catalog(reading->analysis), path.items[i]);
            putchar(i + 1 < path.count ? ';' : ' ');
        }
        printf("%" PRIu64 "\n", node->exclusive.of[0].count);
    }
    return NULL;
}

static struct error *run_export(struct call *call) {
    int is_folded = 0;
    TRY(call_choice(call, "format", (const char *const[]){"csv", "folded", NULL}, &is_folded));
    AUTO_READING struct reading reading = {.has_own_formats = true};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    say_missing_events(reading.analysis);
    return (is_folded ? export_folded : export_csv)(call, &reading);
}

static const struct option_spec options[] = {
    {"format", "csv|folded", "a row for each event, or a line for each stack"},
    {"by", "OBJECT[,OBJECT...]", "add these objects to the CSV as columns"},
    {"metrics", "LIST",
     "add each event's part of these to the CSV; or the one that weighs the stacks"},
    {0},
};

const struct verb export_verb = {
    .name = "export",
    .synopsis = "[FILE...] --format csv|folded [options]",
    .summary = "write the events as CSV, or the stacks for a flame graph",
    .description = "Writes the events that pass the filter to stdout. The CSV has a column for "
                   "each numeric token, in decimal, and `mobj import` reads it back. Folded "
                   "stacks are what flame graph tools read.",
    .example = "mobj export run.1.mobj --format csv --by VA_Line,Function --metrics mem > run.csv\n"
               "mobj export run.1.mobj --format folded --metrics sync > waits.folded",
    .options = {options, filter_options, definition_options},
    .run = run_export,
};
