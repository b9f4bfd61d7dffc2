#include "output/output.h"

#include "verb.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct shown show_metric(const struct table_metric *metric, union metric_value value) {
    if (!metric->recorded)
        return (struct shown){"not recorded"};
    if (metric->form != METRIC_RATIO)
        return strcmp(metric->unit, "ns") == 0 && value.count ? show_duration(value.count)
                                                              : show_count(value.count);
    struct shown shown = {"-"};
    if (isfinite(value.ratio))
        snprintf(shown.text, sizeof shown.text,
                 value.ratio >= 100 && value.ratio < 1e15 ? "%.0f" : "%.3g", value.ratio);
    return shown;
}

struct shown show_metric_exactly(const struct table_metric *metric, union metric_value value) {
    struct shown shown = {0};
    if (metric->recorded && metric->form != METRIC_RATIO)
        snprintf(shown.text, sizeof shown.text, "%" PRIu64, value.count);
    else if (metric->recorded && isfinite(value.ratio))
        snprintf(shown.text, sizeof shown.text, "%.15g", value.ratio);
    return shown;
}

static const char *row_label(const struct table *table, size_t row, size_t object) {
    return table->rows[row].labels ? table->rows[row].labels[object] : NULL;
}

static char *table_key_cell(const struct table *table, size_t row, size_t object) {
    const char *label = row_label(table, row, object);
    struct shown key = table_key_text(table, row, object);
    if (!label || !*label || !table->rows[row].keys[object].known)
        return copy_string(key.text);
    return table->objects[object].style == KEY_NAMED ? copy_string(label)
                                                     : format_string("%s %s", key.text, label);
}

void print_filter(FILE *out, const char *filter) {
    AUTO_FREE char *printable = printable_copy(filter && *filter ? filter : "none");
    fprintf(out, "Filter: %s\n", printable);
}

void print_notes(FILE *out, const string_list *notes, enum output_format format) {
    ARRAY_EACH(note, notes)
        if (format == FORMAT_CSV)
            say("%s", *note);
        else
            fprintf(out, "Note: %s\n", *note);
}

static bool has_share(const struct table_metric *metric) {
    return metric->recorded && metric->form != METRIC_RATIO && metric->form != METRIC_MAXIMUM;
}

static void metric_cells_add_heading(struct grid *grid, struct text *alignment,
                                     const struct table_metric *metrics, size_t count,
                                     size_t lead) {
    for (size_t i = 0; i < count; i++) {
        const char *unit = metrics[i].unit;
        bool shows_unit = *unit && strcmp(unit, "ns") != 0 && strcmp(unit, metrics[i].name) != 0;
        grid_add(grid, shows_unit ? "%s (%s)" : "%s", metrics[i].name, unit);
        text_add(alignment, "r");
        if (i == lead && has_share(&metrics[i])) {
            grid_add(grid, "%%");
            grid_add(grid, "%s", "");
            text_add(alignment, "rb");
        }
    }
}

static void metric_cells_add(struct grid *grid, const struct table_metric *metrics, size_t count,
                             size_t lead, const union metric_value *values) {
    for (size_t i = 0; i < count; i++) {
        union metric_value value = values ? values[i] : metrics[i].total;
        grid_add(grid, "%s",
                 values && !metrics[i].recorded ? "-" : show_metric(&metrics[i], value).text);
        if (i == lead && has_share(&metrics[i]))
            grid_add_share(grid, value.count, metrics[i].total.count, values);
    }
}

static void print_heading(FILE *out, const struct table *table) {
    print_filter(out, table->filter);
    for (size_t i = 0; i < table->object_count; i++) {
        const struct table_object *object = &table->objects[i];
        if (!*object->expression || strcasecmp(object->expression, object->name) == 0)
            continue;
        AUTO_FREE char *expression = printable_copy(object->expression);
        fprintf(out, "Object: %s = %s\n", object->name, expression);
    }
}

void table_print_grid(FILE *out, const struct table *table, bool numbered) {
    AUTO_GRID struct grid grid = {0};
    AUTO_TEXT struct text alignment = {0};
    text_add(&alignment, "r");
    grid_add(&grid, "%s", numbered ? "row" : "");
    metric_cells_add_heading(&grid, &alignment, table->metrics, table->metric_count,
                             table->lead_metric);
    for (size_t object = 0; object < table->object_count; object++) {
        grid_add(&grid, "%s", table->objects[object].name);
        text_add(&alignment, "n");
    }
    grid_add(&grid, "%s", "");
    metric_cells_add(&grid, table->metrics, table->metric_count, table->lead_metric, NULL);
    for (size_t object = 0; object < table->object_count; object++)
        grid_add(&grid, "%s", object ? "" : "<Total>");
    for (size_t row = 0; row < table->row_count; row++) {
        grid_add(&grid, "%.0zu", numbered ? row + 1 : 0);
        metric_cells_add(&grid, table->metrics, table->metric_count, table->lead_metric,
                         table->rows[row].values);
        for (size_t object = 0; object < table->object_count; object++) {
            AUTO_FREE char *cell = table_key_cell(table, row, object);
            grid_add(&grid, "%s", cell);
        }
    }
    grid.alignment = alignment.bytes;
    grid_print(out, &grid, FORMAT_TEXT);
}

static void print_text(FILE *out, const struct table *table, bool numbered) {
    print_heading(out, table);
    table_print_grid(out, table, numbered);
    if (table->groups > table->row_count)
        fprintf(out, "(%s of %s rows; %s shows all)\n", show_count(table->row_count).text,
                show_count(table->groups).text, numbered ? "`limit 0`" : "--limit 0");
    else if (table->object_count && !table->row_count)
        fprintf(out, "(no event%s adds to these metrics)\n",
                *table->filter ? " that passes the filter" : "");
}

static void print_csv(FILE *out, const struct table *table) {
    for (size_t object = 0; object < table->object_count; object++) {
        AUTO_FREE char *name = printable_copy(table->objects[object].name);
        AUTO_FREE char *label = format_string("%s_label", name);
        csv_print_text(out, name);
        fputc(',', out);
        csv_print_text(out, label);
        fputc(',', out);
    }
    for (size_t i = 0; i < table->metric_count; i++) {
        csv_print_text(out, table->metrics[i].name);
        fputc(i + 1 < table->metric_count ? ',' : '\n', out);
    }
    for (size_t row = 0; row < (table->object_count ? table->row_count : 1); row++) {
        for (size_t object = 0; object < table->object_count; object++) {
            bool known = table->rows[row].keys[object].known;
            fprintf(out, "%s,", known ? table_key_text(table, row, object).text : "");
            csv_print_text(out, known ? row_label(table, row, object) ?: "" : "<Unknown>");
            fputc(',', out);
        }
        for (size_t i = 0; i < table->metric_count; i++) {
            const struct table_metric *metric = &table->metrics[i];
            union metric_value value =
                table->object_count ? table->rows[row].values[i] : metric->total;
            fputs(show_metric_exactly(metric, value).text, out);
            fputc(i + 1 < table->metric_count ? ',' : '\n', out);
        }
    }
}

static json_t *row_to_json(const struct table *table, size_t row) {
    json_t *keys = json_array(), *labels = json_array();
    for (size_t object = 0; object < table->object_count; object++) {
        bool known = table->rows[row].keys[object].known;
        json_array_append_new(keys,
                              json_name(known ? table_key_text(table, row, object).text : NULL));
        json_array_append_new(labels, json_name(row_label(table, row, object)));
    }
    json_t *json = json_pack("{so so}", "keys", keys, "labels", labels);
    json_set_metrics(json, table->metrics, table->metric_count, table->rows[row].values);
    return json;
}

json_t *table_to_json(const struct table *table) {
    json_t *by = json_array(), *total = json_object(), *rows = json_array();
    for (size_t object = 0; object < table->object_count; object++)
        json_array_append_new(by, json_name(table->objects[object].name));
    json_set_metrics(total, table->metrics, table->metric_count, NULL);
    for (size_t row = 0; row < table->row_count; row++)
        json_array_append_new(rows, row_to_json(table, row));
    return json_pack("{so so so so so so so}", "by", by, "filter", json_name(table->filter),
                     "units", json_units(table->metrics, table->metric_count), "groups",
                     json_count(table->groups), "total", total, "rows", rows, "notes",
                     json_names(&table->notes));
}

void table_print(FILE *out, const struct table *table, enum output_format format, bool numbered) {
    if (format == FORMAT_JSON) {
        json_print(out, table_to_json(table));
        return;
    }
    if (format == FORMAT_CSV)
        print_csv(out, table);
    else
        print_text(out, table, numbered);
    print_notes(out, &table->notes, format);
}
