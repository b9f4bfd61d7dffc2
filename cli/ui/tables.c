// Routes that group by objects: a page of a table, and two objects against each other.
#include "ui/routes.h"

#include "query/filter.h"

#include <string.h>

enum {
    PAGE_ROWS = 100,
    PAGE_ROWS_LIMIT = 1000,
    MATRIX_KEYS = 32,
    MATRIX_KEYS_LIMIT = 128,
};

static json_t *metric_to_json(const struct table_metric *metric) {
    static const char *const forms[] = {
        [METRIC_ADDITIVE] = "additive", [METRIC_INCLUSIVE] = "inclusive",
        [METRIC_DISTINCT] = "distinct", [METRIC_MAXIMUM] = "maximum",
        [METRIC_RATIO] = "ratio",
    };
    return json_pack("{s:o, s:s, s:s, s:o}", "name", json_name(metric->name), "unit", metric->unit,
                     "form", forms[metric->form], "total", json_metric(metric, metric->total));
}

static json_t *row_to_json(const struct table *table, size_t index) {
    const struct table_row *row = &table->rows[index];
    json_t *keys = json_array(), *labels = json_array(), *values = json_array();
    for (size_t object = 0; object < table->object_count; object++) {
        json_array_append_new(keys, row->keys[object].known
                                        ? json_string(table_key_text(table, index, object).text)
                                        : json_null());
        json_array_append_new(labels, json_name(row->labels ? row->labels[object] : NULL));
    }
    for (size_t metric = 0; metric < table->metric_count; metric++)
        json_array_append_new(values, json_metric(&table->metrics[metric], row->values[metric]));
    AUTO_FREE char *clause = table_row_clause(table, index);
    return json_pack("{s:o, s:o, s:o, s:o}", "keys", keys, "labels", labels, "values", values,
                     "clause", json_name(clause));
}

static json_t *page_to_json(const struct table *table) {
    json_t *objects = json_array(), *metrics = json_array(), *rows = json_array();
    for (size_t index = 0; index < table->object_count; index++) {
        const struct table_object *object = &table->objects[index];
        json_array_append_new(objects, json_pack("{s:o, s:o, s:b}", "name", json_name(object->name),
                                                 "expression", json_name(object->expression),
                                                 "named", object->style == KEY_NAMED));
    }
    for (size_t index = 0; index < table->metric_count; index++)
        json_array_append_new(metrics, metric_to_json(&table->metrics[index]));
    for (size_t index = 0; index < table->row_count; index++)
        json_array_append_new(rows, row_to_json(table, index));
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "objects", objects, "metrics", metrics, "lead",
        json_count(table->lead_metric), "sort",
        json_name(table->sorted_by_key ? "name" : table->metrics[table->lead_metric].name),
        "groups", json_count(table->groups), "rows", rows, "notes", json_names(&table->notes));
}

struct error *answer_table(const struct request *request, json_t **answer) {
    uint64_t offset = 0, limit = PAGE_ROWS, reverse = 0;
    TRY(request_number(request, "offset", 0, UINT32_MAX, &offset));
    TRY(request_number(request, "limit", 1, PAGE_ROWS_LIMIT, &limit));
    TRY(request_number(request, "reverse", 0, 1, &reverse));
    struct query query = {
        .filter = request_text(request, "filter", NULL),
        .metrics = request_text(request, "metrics", NULL),
        .sort = request_text(request, "sort", NULL),
        .reverse = reverse,
        .offset = offset,
        .limit = limit,
    };
    ARRAY_EACH(parameter, &request->parameters) {
        if (strcmp(parameter->name, "by") != 0)
            continue;
        if (query.by_count == QUERY_KEYS_LIMIT)
            return error_usage("a table has at most %d objects", QUERY_KEYS_LIMIT);
        query.by[query.by_count++] = parameter->value;
    }
    AUTO_TABLE struct table table = {0};
    TRY(query_run(request->analysis, &query, &table));
    *answer = page_to_json(&table);
    return NULL;
}

// The clause that keeps the rows of a table by one object.
static char *clause_of_rows(const struct table *table) {
    AUTO_TEXT struct text set = {0};
    AUTO_FREE char *unknown = NULL;
    for (size_t row = 0; row < table->row_count; row++) {
        struct shown key = table_key_text(table, row, 0);
        if (!table->rows[row].keys[0].known)
            unknown = table_row_clause(table, row);
        else if (set.length)
            text_format(&set, ",%s", key.text);
        else
            text_format(&set, "%s IN (%s", table->objects[0].term, key.text);
    }
    if (!set.length)
        return TAKE(unknown);
    text_add(&set, ")");
    return unknown ? filter_compose(text_string(&set), FILTER_OR, unknown) : text_take(&set);
}

// Finds an axis's costliest keys, and narrows `filter` to them where there are more.
static struct error *find_axis(struct analysis *analysis, struct query query, const char *object,
                               struct table *axis, char **filter) {
    query.by[0] = object;
    query.by_count = 1;
    TRY(query_run(analysis, &query, axis));
    if (axis->groups > axis->row_count) {
        AUTO_FREE char *clause = clause_of_rows(axis), *wider = *filter;
        *filter = filter_compose(wider, FILTER_AND, clause);
    }
    return NULL;
}

static size_t position_of(const struct table *axis, struct key key) {
    size_t row = 0;
    while (row < axis->row_count && (axis->rows[row].keys[0].known != key.known ||
                                     (key.known && axis->rows[row].keys[0].value != key.value)))
        row++;
    return row;
}

static json_t *cells_to_json(const struct table *cells, const struct table *rows,
                             const struct table *columns) {
    json_t *list = json_array();
    for (size_t index = 0; index < cells->row_count; index++) {
        const struct table_row *cell = &cells->rows[index];
        size_t row = position_of(rows, cell->keys[0]), column = position_of(columns, cell->keys[1]);
        if (row < rows->row_count && column < columns->row_count)
            json_array_append_new(list,
                                  json_pack("[o, o, o]", json_count(row), json_count(column),
                                            json_metric(&cells->metrics[0], cell->values[0])));
    }
    return list;
}

struct error *answer_matrix(const struct request *request, json_t **answer) {
    uint64_t limit = MATRIX_KEYS;
    struct query query = {.filter = request_text(request, "filter", ""), .by_count = 2};
    TRY(request_needs(request, "rows", &query.by[0]));
    TRY(request_needs(request, "columns", &query.by[1]));
    TRY(request_needs(request, "metric", &query.metrics));
    TRY(request_number(request, "limit", 1, MATRIX_KEYS_LIMIT, &limit));
    query.sort = query.metrics;
    query.limit = limit;

    AUTO_TABLE struct table rows = {0}, columns = {0}, cells = {0};
    AUTO_FREE char *filter = copy_string(query.filter);
    TRY(find_axis(request->analysis, query, query.by[0], &rows, &filter));
    TRY(find_axis(request->analysis, query, query.by[1], &columns, &filter));
    query.filter = filter;
    query.limit = limit * limit;
    query.bare = true;
    TRY(query_run(request->analysis, &query, &cells));
    *answer = json_pack("{s:o, s:o, s:o}", "rows", page_to_json(&rows), "columns",
                        page_to_json(&columns), "cells", cells_to_json(&cells, &rows, &columns));
    return NULL;
}
