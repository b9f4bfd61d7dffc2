// Routes that group by objects: a page of a table, and two objects against each other.
#include "ui/routes.h"

#include "views/matrix.h"

#include <string.h>

enum {
    PAGE_ROWS = 100,
    PAGE_ROWS_LIMIT = 1000,
    MATRIX_KEYS = 32,
    MATRIX_KEYS_LIMIT = 128,
};

static json_t *metric_to_json(const struct table_metric *metric) {
    return json_pack("{s:o, s:s, s:s, s:o}", "name", json_name(metric->name), "unit", metric->unit,
                     "form", metric_form_names[metric->form], "total",
                     json_metric(metric, metric->total));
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

static json_t *cells_to_json(const struct matrix *matrix) {
    json_t *list = json_array();
    ARRAY_EACH(cell, &matrix->cells)
        json_array_append_new(list, json_pack("[o, o, o]", json_count(cell->row),
                                              json_count(cell->column),
                                              json_metric(&matrix->rows.metrics[0], cell->value)));
    return list;
}

struct error *answer_matrix(const struct request *request, json_t **answer) {
    uint64_t limit = MATRIX_KEYS;
    struct query query = {.filter = request_text(request, "filter", ""), .by_count = 2};
    TRY(request_needs(request, "rows", &query.by[0]));
    TRY(request_needs(request, "columns", &query.by[1]));
    TRY(request_needs(request, "metric", &query.metrics));
    TRY(request_number(request, "limit", 1, MATRIX_KEYS_LIMIT, &limit));
    query.limit = limit;
    CLEANUP(matrix_deinit) struct matrix matrix = {0};
    TRY(matrix_init(&matrix, request->analysis, query));
    *answer = json_pack("{s:o, s:o, s:o}", "rows", page_to_json(&matrix.rows), "columns",
                        page_to_json(&matrix.columns), "cells", cells_to_json(&matrix));
    return NULL;
}
