#include "output/changes.h"
#include "reading.h"
#include "views/comparison.h"

#include <math.h>

enum part {
    PART_BEFORE,
    PART_AFTER,
    PART_DIFFERENCE,
    PART_RATIO,
    PART_COUNT
};

static const char *const part_names[] = {"before", "after", "difference", "ratio"};

struct figure {
    struct table_metric metric; // not recorded where there is no figure
    union metric_value size;
    bool is_negative;
};

static struct figure figure_of(const struct comparison *comparison, const struct compared_row *row,
                               size_t metric, enum part part) {
    union metric_value before, after;
    bool has_before = compared_value(comparison, row, BEFORE, metric, &before);
    bool has_after = compared_value(comparison, row, AFTER, metric, &after);
    struct figure figure = {comparison->tables[has_before ? BEFORE : AFTER].metrics[metric],
                            part == PART_BEFORE ? before : after};
    figure.metric.recorded =
        (has_before || part == PART_AFTER) && (has_after || part == PART_BEFORE);
    bool is_ratio = figure.metric.form == METRIC_RATIO;
    if (part == PART_DIFFERENCE && is_ratio) {
        figure.is_negative = after.ratio < before.ratio;
        figure.size.ratio = fabs(after.ratio - before.ratio);
    } else if (part == PART_DIFFERENCE) {
        figure.is_negative = after.count < before.count;
        figure.size.count =
            figure.is_negative ? before.count - after.count : after.count - before.count;
    } else if (part == PART_RATIO) {
        double divisor = is_ratio ? before.ratio : (double)before.count;
        figure.metric.form = METRIC_RATIO;
        figure.size.ratio =
            divisor == 0 ? NAN : (is_ratio ? after.ratio : (double)after.count) / divisor;
    }
    return figure;
}

static json_t *figure_json(struct figure figure) {
    json_t *json = json_metric(&figure.metric, figure.size);
    if (figure.is_negative && json_is_integer(json))
        json_integer_set(json, -json_integer_value(json));
    else if (figure.is_negative && json_is_real(json))
        json_real_set(json, -json_real_value(json));
    return json;
}

static json_t *row_json(const struct comparison *comparison, const struct compared_row *row) {
    const struct table *table = &comparison->tables[BEFORE];
    json_t *json = row ? json_pack("{so}", "labels", json_names(&row->names)) : json_object();
    for (enum part part = 0; part < PART_COUNT; part++) {
        json_t *figures = json_object();
        for (size_t i = 0; i < table->metric_count; i++)
            json_object_set_new(figures, table->metrics[i].name,
                                figure_json(figure_of(comparison, row, i, part)));
        json_object_set_new(json, part_names[part], figures);
    }
    return json;
}

static void print_json(const struct comparison *comparison, size_t shown,
                       const string_list *notes) {
    const struct table *table = &comparison->tables[BEFORE];
    json_t *by = json_array(), *rows = json_array();
    for (size_t i = 0; i < table->object_count; i++)
        json_array_append_new(by, json_name(table->objects[i].name));
    for (size_t i = 0; i < shown; i++)
        json_array_append_new(rows, row_json(comparison, &comparison->rows.items[i]));
    json_print(stdout,
               json_pack("{so so so so so so so}", "by", by, "filter", json_name(table->filter),
                         "units", json_units(table->metrics, table->metric_count), "groups",
                         json_count(comparison->rows.count), "total", row_json(comparison, NULL),
                         "rows", rows, "notes", json_names(notes)));
}

static void add_row(struct grid *grid, const struct comparison *comparison,
                    const struct compared_row *row, number_list metrics,
                    enum output_format format) {
    ARRAY_EACH(metric, &metrics)
        for (enum part part = 0; part < PART_COUNT; part++) {
            struct figure figure = figure_of(comparison, row, *metric, part);
            bool is_gain = format == FORMAT_TEXT && part == PART_DIFFERENCE && figure.size.count;
            if (!figure.metric.recorded)
                grid_add(grid, "%s",
                         format == FORMAT_CSV             ? ""
                         : row || part >= PART_DIFFERENCE ? "-"
                                                          : "not recorded");
            else
                grid_add(grid, "%s%s",
                         figure.is_negative ? "-"
                         : is_gain          ? "+"
                                            : "",
                         (format == FORMAT_CSV ? show_metric_exactly : show_metric)(&figure.metric,
                                                                                    figure.size)
                             .text);
        }
    for (size_t i = 0; i < comparison->tables[BEFORE].object_count; i++)
        grid_add(grid, "%s", row ? row->names.items[i] : i ? "" : "<Total>");
}

// Four columns a metric soon fill a terminal, so text shows the lead one unless more were asked
// for.
static void print_grid(const struct comparison *comparison, size_t shown,
                       const struct reading *reading) {
    const struct table *table = &comparison->tables[BEFORE];
    bool is_text = reading->format == FORMAT_TEXT;
    AUTO_ARRAY number_list metrics = {0};
    AUTO_TEXT struct text alignment = {0};
    AUTO_GRID struct grid grid = {0};
    for (size_t i = 0; i < table->metric_count; i++) {
        if (is_text && !reading->query.metrics && i != table->lead_metric)
            continue;
        ARRAY_PUSH(&metrics, i);
        for (enum part part = 0; part < PART_COUNT; part++)
            grid_add(&grid, "%s%s%s", is_text && part ? "" : table->metrics[i].name,
                     !is_text ? "_"
                     : part   ? ""
                              : " ",
                     part_names[part]);
        text_add(&alignment, "rrrr");
    }
    for (size_t i = 0; i < table->object_count; i++) {
        grid_add(&grid, "%s", table->objects[i].name);
        text_add(&alignment, "n");
    }
    if (is_text) {
        print_filter(stdout, table->filter);
        add_row(&grid, comparison, NULL, metrics, reading->format);
    }
    for (size_t i = 0; i < shown; i++)
        add_row(&grid, comparison, &comparison->rows.items[i], metrics, reading->format);
    grid.alignment = alignment.bytes;
    grid_print(stdout, &grid, reading->format);
    if (is_text && shown < comparison->rows.count)
        printf("(%s of %s rows; --limit 0 shows all)\n", show_count(shown).text,
               show_count(comparison->rows.count).text);
}

static struct error *compare_wholes(struct call *call, const struct reading *before,
                                    const struct reading *after) {
    CLEANUP(changes_deinit) struct changes changes = {0};
    TRY(changes_init(&changes, (struct analysis *[]){before->analysis, after->analysis},
                     before->filter));
    changes_print(stdout, &changes, before->format);
    if (call_has(call, "fail-on-new") && changes_count(&changes, FINDING_NEW))
        call->exit_status = EXIT_FINDINGS;
    return NULL;
}

static struct error *check_call(const struct call *call) {
    if (call->operand_count != SIDE_COUNT)
        return error_usage(
            "compare takes two files, such as `mobj compare before.mobj after.mobj`");
    if (call_has(call, "by") && call_has(call, "fail-on-new"))
        return error_usage("--fail-on-new looks at findings, which compare shows without --by");
    if (!call_has(call, "by") &&
        (call_has(call, "metrics") || call_has(call, "sort") || call_has(call, "reverse")))
        return error_usage("--metrics, --sort and --reverse are for a table; add --by OBJECT");
    return NULL;
}

static struct error *run_compare(struct call *call) {
    TRY(check_call(call));
    AUTO_READING struct reading before = {0}, after = {0};
    TRY(reading_open(call, call->operands + BEFORE, 1, &before));
    TRY(reading_open(call, call->operands + AFTER, 1, &after));
    if (!call_has(call, "by"))
        return compare_wholes(call, &before, &after);
    CLEANUP(string_list_deinit) string_list objects = {0}, notes = {0};
    AUTO_FREE char *by = call_list(call, "by");
    TRY(split_objects(by, &objects, &before.query));
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    TRY(comparison_init(&comparison, (struct analysis *[]){before.analysis, after.analysis},
                        before.query));
    ARRAY_EACH(note, &comparison.notes)
        ARRAY_PUSH(&notes, copy_string(*note));
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        ARRAY_EACH(note, &comparison.tables[side].notes)
            ARRAY_PUSH(&notes, format_string("%s: %s", part_names[side], *note));
    size_t shown = min_u64(comparison.rows.count, before.query.limit ?: SIZE_MAX);
    if (before.format == FORMAT_JSON) {
        print_json(&comparison, shown, &notes);
        return NULL;
    }
    print_grid(&comparison, shown, &before);
    print_notes(stdout, &notes, before.format);
    return NULL;
}

static const struct option_spec options[] = {
    {"by", "OBJECT[,OBJECT...]", "group both runs by these objects"},
    {"fail-on-new", NULL, "without --by, exit with 3 if AFTER has a finding that BEFORE lacks"},
    {0},
};

const struct verb compare_verb = {
    .name = "compare",
    .synopsis = "BEFORE AFTER [--by OBJECT[,OBJECT...]] [options]",
    .summary = "show what changed between two runs",
    .description = "Shows the elapsed and CPU time, where the time went, and the findings that are "
                   "gone, kept and new. With --by, shows each row: both values, their difference "
                   "and their ratio, the largest change first. "
                   "Code, data and threads are matched by name, since addresses move between runs.",
    .example = "mobj compare before.mobj after.mobj --fail-on-new\n"
               "mobj compare run.1.mobj run.2.mobj --by Function",
    .options = {options, filter_options, table_options, definition_options},
    .run = run_compare,
};
