#include "store/experiment.h"

#include "base/simd.h"
#include "store/clip.h"
#include "store/experiment_private.h"
#include "store/planes.h"
#include "store/schema.h"

enum {
    CLIPPED_AT_ONCE = 256 // rows
};

struct chunk_reader {
    const struct experiment *experiment;
    const struct stored_chunk *chunk;
    struct experiment_file *file; // the chunk's
    sqlite3 *database;            // borrowed from `file`, or NULL
    struct page_path path;        // in `file`
    uint64_t fetched;             // a bit for each column in `buffers`
    uint8_t *buffers[COLUMN_COUNT];
};

struct chunk_reader *chunk_reader_create(const struct experiment *experiment) {
    struct chunk_reader *reader = NEW(struct chunk_reader);
    reader->experiment = experiment;
    return reader;
}

static void leave_file(struct chunk_reader *reader) {
    page_path_deinit(&reader->path);
    if (reader->database)
        file_return_connection(reader->file, TAKE(reader->database));
}

void chunk_reader_destroy(struct chunk_reader *reader) {
    leave_file(reader);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        free(reader->buffers[column]);
    free(reader);
}

void chunk_reader_seek(struct chunk_reader *reader, size_t chunk) {
    const struct stored_chunk *wanted = &reader->experiment->chunks.items[chunk];
    if (wanted == reader->chunk)
        return;
    struct experiment_file *file = &reader->experiment->files[wanted->summary.experiment - 1];
    if (file != reader->file)
        leave_file(reader);
    reader->file = file;
    reader->chunk = wanted;
    reader->fetched = 0;
}

static struct error *fetch(struct chunk_reader *reader, enum column column) {
    uint8_t **buffer = &reader->buffers[column];
    if (!*buffer && !(*buffer = aligned_alloc(VECTOR_BYTES, COLUMN_SIZE_LIMIT)))
        out_of_memory();
    if (column_fetch_directly(reader->file->pages, &reader->path, reader->chunk, column, *buffer))
        return NULL;
    if (!reader->database)
        TRY(file_borrow_connection(reader->file, &reader->database));
    return column_fetch(reader->database, reader->chunk, column, *buffer);
}

struct error *chunk_reader_packed(struct chunk_reader *reader, enum column column,
                                  struct packed_column *packed) {
    const struct stored_chunk *chunk = reader->chunk;
    *packed = (struct packed_column){&chunk->layout.columns[column], chunk->layout.rows};
    if (!chunk->held && !(reader->fetched >> column & 1) &&
        column_size(packed->layout, packed->rows))
        TRY(error_prefix(fetch(reader, column), "%s", reader->file->path));
    reader->fetched |= COLUMN_BIT(column);
    packed->bytes = chunk->held ? chunk->held[column] : reader->buffers[column];
    return NULL;
}

static bool is_renumbered(const struct chunk_reader *reader, enum column column) {
    return reader->experiment->file_count > 1 && column_schemas[column].kind == STORED_ID;
}

static bool is_cut(const struct chunk_reader *reader, enum column column) {
    return reader->chunk->is_clipped &&
           (column == COLUMN_TSTAMP || column == COLUMN_EVT_TIME || column == COLUMN_WAIT_TIME);
}

static struct error *decode_stored(struct chunk_reader *reader, enum column column, size_t first,
                                   const uint16_t *chosen, size_t count, uint64_t *values,
                                   uint8_t *known) {
    struct packed_column packed;
    TRY(chunk_reader_packed(reader, column, &packed));
    column_decode(packed, WHOLE_VALUE, first, chosen, count, values, known);
    if (is_renumbered(reader, column)) {
        const uint64_t *ids = reader->file->ids.of[column_schemas[column].about].items;
        for (size_t i = 0; i < count; i++)
            values[i] = ids[values[i]];
    }
    return NULL;
}

static struct error *decode_clipped(struct chunk_reader *reader, enum column column, size_t first,
                                    const uint16_t *chosen, size_t count, uint64_t *values) {
    uint64_t starts[CLIPPED_AT_ONCE], lengths[CLIPPED_AT_ONCE];
    uint8_t is_timed[CLIPPED_AT_ONCE];
    TRY(decode_stored(reader, COLUMN_TSTAMP, first, chosen, count, starts, is_timed));
    TRY(decode_stored(reader, COLUMN_EVT_TIME, first, chosen, count, lengths, NULL));
    for (size_t i = 0; i < count; i++) {
        if (!is_timed[i] || !lengths[i])
            continue;
        struct slice slice = {starts[i], lengths[i], values[i]};
        slice = clip_slice(reader->experiment->clip, slice);
        values[i] = column == COLUMN_TSTAMP     ? slice.start
                    : column == COLUMN_EVT_TIME ? slice.length
                                                : slice.waited;
    }
    return NULL;
}

static struct error *decode(struct chunk_reader *reader, enum column column, size_t first,
                            const uint16_t *chosen, size_t count, uint64_t *values,
                            uint8_t *known) {
    TRY(decode_stored(reader, column, first, chosen, count, values, known));
    for (size_t done = 0; is_cut(reader, column) && done < count; done += CLIPPED_AT_ONCE)
        TRY(decode_clipped(reader, column, chosen ? 0 : first + done, chosen ? chosen + done : NULL,
                           min_u64(CLIPPED_AT_ONCE, count - done), values + done));
    return NULL;
}

struct error *chunk_reader_read(struct chunk_reader *reader, enum column column, size_t first,
                                size_t count, uint64_t *values, uint8_t *known) {
    return decode(reader, column, first, NULL, count, values, known);
}

struct error *chunk_reader_gather(struct chunk_reader *reader, enum column column,
                                  const uint16_t *rows, size_t count, uint64_t *values,
                                  uint8_t *known) {
    return decode(reader, column, 0, rows, count, values, known);
}

bool chunk_reader_has_packed(const struct chunk_reader *reader, enum column column) {
    return !is_renumbered(reader, column) && !is_cut(reader, column);
}
