#include "api/event_stream.h"

#include "base/simd.h"
#include "expr/vector.h"
#include "query/notes.h"
#include "views/json.h"

#include <string.h>

struct draft {    // of one column of a batch
    void *values; // NULL while all are 0
    uint8_t known[ARROW_BATCH_ROWS], truths[ARROW_BATCH_ROWS];
};

struct event_source {
    struct row_source source;
    struct event_table table;
    struct draft *drafts;
};

VECTORIZED static bool has_any_bit(const uint64_t *values, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i];
    return bits;
}

VECTORIZED static void narrow(const uint64_t *values, size_t count, uint8_t *restrict truths) {
    for (size_t i = 0; i < count; i++)
        truths[i] = values[i] & 1;
}

static void add_labels(struct event_source *events, size_t column, const struct scan_batch *scanned,
                       size_t first) {
    struct draft *draft = &events->drafts[column];
    for (size_t row = 0; row < scanned->rows; row++) {
        size_t label =
            event_label(&events->table, &events->table.columns.items[column], scanned, row);
        draft->known[first + row] = label != NO_LABEL;
        ((int32_t *)draft->values)[first + row] = label == NO_LABEL ? 0 : (int32_t)label;
    }
}

static void add_rows(struct event_source *events, struct arrow_batch *batch, size_t column,
                     const struct scan_batch *scanned, size_t first) {
    struct draft *draft = &events->drafts[column];
    const struct scan_column *from = &scanned->columns[events->table.columns.items[column].source];
    enum arrow_type type = events->source.fields.items[column].type;
    memcpy(draft->known + first, from->known, scanned->rows);
    if (type == ARROW_TRUTH) {
        narrow(from->values, scanned->rows, draft->truths + first);
    } else if (type == ARROW_CODED_TEXT && memchr(from->known, 1, scanned->rows)) {
        draft->values = draft->values ?: arrow_batch_values(batch, sizeof(int32_t));
        add_labels(events, column, scanned, first);
    } else if (type == ARROW_NUMBER &&
               (draft->values || has_any_bit(from->values, scanned->rows))) {
        draft->values = draft->values ?: arrow_batch_values(batch, sizeof(uint64_t));
        memcpy((uint64_t *)draft->values + first, from->values, scanned->rows * sizeof(uint64_t));
    }
}

static void finish_column(struct event_source *events, struct arrow_batch *batch, size_t column,
                          size_t rows) {
    struct draft *draft = &events->drafts[column];
    struct label_cache *labels = &events->table.columns.items[column].labels;
    enum arrow_type type = events->source.fields.items[column].type;
    if (type == ARROW_TRUTH)
        arrow_batch_set_truths(batch, column, rows, draft->known, draft->truths);
    else
        arrow_batch_set(batch, column, rows, draft->known, TAKE(draft->values));
    if (type == ARROW_CODED_TEXT)
        arrow_batch_set_dictionary(batch, column, labels->labels.count, labels->labels.items);
    label_cache_clear(labels);
}

static struct error *fill(struct row_source *source, struct arrow_batch *batch, size_t *rows) {
    struct event_source *events = (struct event_source *)source;
    struct scan_batch scanned;
    for (*rows = 0; *rows + BATCH_ROWS <= ARROW_BATCH_ROWS; *rows += scanned.rows) {
        TRY(scan_next(events->table.scan, &scanned));
        if (!scanned.rows)
            break;
        for (size_t column = 0; column < source->fields.count; column++)
            add_rows(events, batch, column, &scanned, *rows);
    }
    for (size_t column = 0; column < source->fields.count; column++)
        finish_column(events, batch, column, *rows);
    return NULL;
}

static void deinit(struct row_source *source) {
    struct event_source *events = (struct event_source *)source;
    event_table_deinit(&events->table);
    free(events->drafts);
}

struct error *event_stream_init(struct ArrowArrayStream *out, struct mobj_experiment *handle,
                                const struct event_table_request *request) {
    struct event_source *events = NEW(struct event_source);
    events->source = (struct row_source){.fill = fill, .deinit = deinit};
    CLEANUP(row_source_cleanup) struct row_source *source = &events->source;
    TRY(event_table_init(&events->table, handle->analysis, request));
    events->drafts = allocate(events->table.columns.count, sizeof *events->drafts);
    json_t *addresses = json_array();
    ARRAY_EACH(column, &events->table.columns) {
        struct shape shape = scan_shape(events->table.scan, column->source);
        bool is_truth = column->token && column->token->meaning == MEANS_TRUTH;
        enum arrow_type type = column->labeler ? ARROW_CODED_TEXT
                               : is_truth      ? ARROW_TRUTH
                                               : ARROW_NUMBER;
        ARRAY_PUSH(&source->fields, (struct arrow_field){copy_string(column->heading), type});
        if (type == ARROW_NUMBER && shape.is_hex)
            json_array_append_new(addresses, json_name(column->heading));
    }
    CLEANUP(string_list_deinit) string_list notes = {0};
    note_missing_events(handle->analysis, &notes);
    arrow_stream_init(out, handle, TAKE(source),
                      json_pack("{so so so}", "filter", json_name(request->filter ?: ""),
                                "addresses", addresses, "notes", json_names(&notes)));
    return NULL;
}
