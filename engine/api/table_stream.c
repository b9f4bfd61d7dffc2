#include "api/table_stream.h"

#include "views/event_table.h"
#include "views/json.h"

#include <math.h>
#include <string.h>

struct table_source {
    struct row_source source;
    struct table table;
    size_t rows_left; // a table without objects has one, of its totals
};

static void set_object(struct arrow_batch *batch, size_t object, const struct table_row *first,
                       size_t rows) {
    AUTO_FREE uint8_t *known = allocate(ARROW_BATCH_ROWS, 1);
    AUTO_FREE char **labels = (char **)allocate(rows, sizeof *labels);
    uint64_t *keys = arrow_batch_values(batch, sizeof *keys);
    for (size_t row = 0; row < rows; row++) {
        keys[row] = first[row].keys[object].value;
        known[row] = first[row].keys[object].known;
        labels[row] = first[row].labels[object];
    }
    arrow_batch_set(batch, 2 * object, rows, known, keys);
    arrow_batch_set_texts(batch, 2 * object + 1, rows, labels);
}

static void set_metric(struct arrow_batch *batch, const struct table *table, size_t place,
                       const struct table_row *first, size_t rows) {
    const struct table_metric *metric = &table->metrics[place];
    AUTO_FREE uint8_t *known = allocate(ARROW_BATCH_ROWS, 1);
    union metric_value *values = arrow_batch_values(batch, sizeof *values);
    for (size_t row = 0; row < rows; row++) {
        values[row] = first ? first[row].values[place] : metric->total;
        known[row] =
            metric->recorded && (metric->form != METRIC_RATIO || isfinite(values[row].ratio));
    }
    arrow_batch_set(batch, 2 * table->object_count + place, rows, known, values);
}

static struct error *fill(struct row_source *source, struct arrow_batch *batch, size_t *rows) {
    struct table_source *report = (struct table_source *)source;
    const struct table *table = &report->table;
    *rows = min_u64(report->rows_left, ARROW_BATCH_ROWS);
    if (!*rows)
        return NULL;
    const struct table_row *first =
        table->object_count ? &table->rows[table->row_count - report->rows_left] : NULL;
    for (size_t object = 0; object < table->object_count; object++)
        set_object(batch, object, first, *rows);
    for (size_t metric = 0; metric < table->metric_count; metric++)
        set_metric(batch, table, metric, first, *rows);
    report->rows_left -= *rows;
    return NULL;
}

static void deinit(struct row_source *source) {
    table_deinit(&((struct table_source *)source)->table);
}

// Gives the column's name.
static json_t *add_field(arrow_fields *fields, string_list *headings, const char *name,
                         enum arrow_type type) {
    const char *heading = add_unique_heading(headings, name, strcmp);
    ARRAY_PUSH(fields, (struct arrow_field){copy_string(heading), type});
    return json_name(heading);
}

static json_t *describe(const struct table *table, arrow_fields *fields) {
    static const char *const styles[] = {
        [KEY_DECIMAL] = "number", [KEY_HEX] = "address", [KEY_NAMED] = "name"};
    CLEANUP(string_list_deinit) string_list headings = {0};
    json_t *objects = json_array(), *metrics = json_array();
    EACH(object, table->objects, table->object_count) {
        AUTO_FREE char *label = format_string("%s_label", object->name);
        json_t *name = add_field(fields, &headings, object->name, ARROW_NUMBER);
        json_array_append_new(objects, json_pack("{so so ss}", "name", name, "label",
                                                 add_field(fields, &headings, label, ARROW_TEXT),
                                                 "key", styles[object->style]));
    }
    EACH(metric, table->metrics, table->metric_count) {
        json_t *name = add_field(fields, &headings, metric->name,
                                 metric->form == METRIC_RATIO ? ARROW_RATIO : ARROW_NUMBER);
        json_array_append_new(metrics,
                              json_pack("{so ss ss so}", "name", name, "unit", metric->unit, "form",
                                        metric_form_names[metric->form], "total",
                                        json_metric(metric, metric->total)));
    }
    return json_pack("{so so so so so}", "filter", json_name(table->filter), "objects", objects,
                     "metrics", metrics, "groups", json_count(table->groups), "notes",
                     json_names(&table->notes));
}

struct error *table_stream_init(struct ArrowArrayStream *out, struct mobj_experiment *handle,
                                const struct query *query) {
    struct table_source *report = NEW(struct table_source);
    report->source = (struct row_source){.fill = fill, .deinit = deinit};
    CLEANUP(row_source_cleanup) struct row_source *source = &report->source;
    TRY(query_run(handle->analysis, query, &report->table));
    report->rows_left = query->by_count ? report->table.row_count : 1;
    json_t *about = describe(&report->table, &source->fields);
    arrow_stream_init(out, handle, TAKE(source), about);
    return NULL;
}
