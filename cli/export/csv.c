// A row for each event.
#include "export/export.h"
#include "output/output.h"
#include "views/event_table.h"

enum {
    CACHED_LABELS_LIMIT = 1 << 16
};

static void print_decimal(FILE *out, uint64_t value) {
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    while (first < digits + sizeof digits)
        putc_unlocked(*first++, out);
}

static void print_rows(FILE *out, const struct event_table *table, const struct scan_batch *batch) {
    const struct event_column *last = &table->columns.items[table->columns.count - 1];
    for (size_t row = 0; row < batch->rows; row++)
        ARRAY_EACH(column, &table->columns) {
            const struct scan_column *values = &batch->columns[column->source];
            size_t label = column->labeler ? event_label(table, column, batch, row) : NO_LABEL;
            if (label != NO_LABEL)
                csv_print_text(out, column->labels.labels.items[label]);
            else if (values->known[row] && !column->labeler)
                print_decimal(out, values->values[row]);
            putc_unlocked(column == last ? '\n' : ',', out);
        }
}

struct error *export_csv(FILE *out, const struct export_request *request) {
    CLEANUP(event_table_deinit) struct event_table table = {0};
    TRY(event_table_init(
        &table, request->analysis,
        &(struct event_table_request){request->filter, NULL, &request->objects, request->metrics}));
    for (size_t i = 0; i < table.columns.count; i++) {
        csv_print_text(out, table.columns.items[i].heading);
        fputc(i + 1 < table.columns.count ? ',' : '\n', out);
    }
    struct scan_batch batch;
    do {
        TRY(scan_next(table.scan, &batch));
        print_rows(out, &table, &batch);
        ARRAY_EACH(column, &table.columns)
            if (column->labels.by_key.count > CACHED_LABELS_LIMIT)
                label_cache_clear(&column->labels);
    } while (batch.rows && !ferror(out));
    return NULL;
}
