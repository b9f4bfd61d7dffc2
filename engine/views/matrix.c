#include "views/matrix.h"

#include "query/filter.h"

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

struct error *matrix_init(struct matrix *matrix, struct analysis *analysis, struct query query) {
    query.sort = query.metrics;
    AUTO_FREE char *filter = copy_string(query.filter ?: "");
    TRY(find_axis(analysis, query, query.by[0], &matrix->rows, &filter));
    TRY(find_axis(analysis, query, query.by[1], &matrix->columns, &filter));
    query.filter = filter;
    query.limit *= query.limit;
    query.bare = true;
    AUTO_TABLE struct table pairs = {0};
    TRY(query_run(analysis, &query, &pairs));
    for (size_t i = 0; i < pairs.row_count; i++) {
        const struct table_row *pair = &pairs.rows[i];
        struct matrix_cell cell = {position_of(&matrix->rows, pair->keys[0]),
                                   position_of(&matrix->columns, pair->keys[1]), pair->values[0]};
        if (cell.row < matrix->rows.row_count && cell.column < matrix->columns.row_count)
            ARRAY_PUSH(&matrix->cells, cell);
    }
    return NULL;
}

void matrix_deinit(struct matrix *matrix) {
    table_deinit(&matrix->rows);
    table_deinit(&matrix->columns);
    ARRAY_FREE(&matrix->cells);
}
