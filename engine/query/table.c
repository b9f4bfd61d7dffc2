#include "query/table.h"

#include <inttypes.h>

const char *const metric_form_names[] = {
    [METRIC_ADDITIVE] = "additive", [METRIC_INCLUSIVE] = "inclusive",
    [METRIC_DISTINCT] = "distinct", [METRIC_MAXIMUM] = "maximum",
    [METRIC_RATIO] = "ratio",
};

void table_deinit(struct table *table) {
    for (size_t i = 0; i < table->row_count; i++) {
        struct table_row *row = &table->rows[i];
        for (size_t object = 0; row->labels && object < table->object_count; object++)
            free(row->labels[object]);
        free((void *)row->labels);
        free(row->keys);
        free(row->values);
    }
    free(table->rows);
    for (size_t i = 0; i < table->object_count; i++) {
        free(table->objects[i].name);
        free(table->objects[i].expression);
        free(table->objects[i].term);
    }
    for (size_t i = 0; i < table->metric_count; i++)
        free(table->metrics[i].name);
    free(table->filter);
    string_list_deinit(&table->notes);
    *table = (struct table){0};
}

struct shown table_key_text(const struct table *table, size_t row, size_t object) {
    struct shown shown = {"<Unknown>"};
    struct key key = table->rows[row].keys[object];
    if (key.known)
        snprintf(shown.text, sizeof shown.text,
                 table->objects[object].style == KEY_HEX ? "0x%" PRIx64 : "%" PRIu64, key.value);
    return shown;
}

char *table_row_clause(const struct table *table, size_t row) {
    struct text clause = {0};
    for (size_t i = 0; i < table->object_count; i++) {
        const char *term = table->objects[i].term;
        text_add(&clause, i ? " && " : "");
        if (table->rows[row].keys[i].known)
            text_format(&clause, "%s == %s", term, table_key_text(table, row, i).text);
        else
            text_format(&clause, *term == '(' ? "!KNOWN%s" : "!KNOWN(%s)", term);
    }
    return text_take(&clause);
}
