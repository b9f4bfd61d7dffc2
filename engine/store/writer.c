#include "store/writer.h"

#include "base/clock.h"
#include "store/catalog_file.h"
#include "store/chunk.h"
#include "store/database.h"
#include "store/facts.h"
#include "store/planes.h"
#include "store/schema.h"

#include <inttypes.h>

// Each commit writes the new events as a small chunk. When the buffer is sealed, one chunk of all
// of it replaces those, so a long recording is read in few large pieces.
struct writer {
    struct output_file file;
    enum writer_mode mode;
    sqlite3 *database;
    sqlite3_stmt *insert_chunk, *insert_column;
    char *failure; // why nothing more can be written
    bool finished;

    struct catalog *catalog;
    uint64_t saved_ids[TABLE_COUNT];

    uint64_t *values[COLUMN_COUNT];
    uint64_t *known_masks;
    size_t buffered, written; // rows in the buffer, and of them in small chunks
    uint64_t next_chunk, first_small_chunk;
    uint8_t *encoded;
};

static struct error *remember(struct writer *writer, struct error *error) {
    error = error_prefix(error, "cannot write %s", writer->file.path);
    if (error && !writer->failure)
        writer->failure = copy_string(error->message);
    return error;
}

static struct error *earlier_failure(const struct writer *writer) {
    return writer->failure ? error_new("%s", writer->failure) : NULL;
}

static PRINTF_LIKE(2, 3) struct error *run_sql(struct writer *writer, const char *format, ...) {
    AUTO_FREE char *sql = FORMATTED(format);
    return database_run(writer->database, sql);
}

static struct error *create_database(struct writer *writer) {
    // A leading ./ keeps SQLite from reading a name such as :memory: as anything but a file.
    const char *working = writer->file.working;
    AUTO_FREE char *path = format_string("%s%s", working[0] == '/' ? "" : "./", working);
    if (sqlite3_open_v2(path, &writer->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return database_error(writer->database);
    sqlite3_busy_timeout(writer->database, 1000);
    TRY(run_sql(writer,
                "PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;"
                "PRAGMA secure_delete = OFF; BEGIN;"
                "PRAGMA application_id = %d; PRAGMA user_version = %d;"
                "CREATE TABLE chunks(id INTEGER PRIMARY KEY, last_tstamp INTEGER, summary BLOB);"
                "CREATE TABLE event_columns(id INTEGER PRIMARY KEY, bytes BLOB);"
                "CREATE TABLE attachments(name TEXT UNIQUE, bytes BLOB)",
                FORMAT_APPLICATION_ID, FORMAT_VERSION));
    TRY(catalog_create_tables(writer->database));
    // A checkpoint at every commit keeps the main file whole, should it be copied without its log.
    if (writer->mode == WRITER_LIVE)
        TRY(run_sql(writer, "COMMIT; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1;"
                            "PRAGMA journal_size_limit = 1048576; BEGIN IMMEDIATE"));
    TRY(database_prepare(writer->database, "INSERT INTO chunks VALUES(?, ?, ?)",
                         &writer->insert_chunk));
    return database_prepare(writer->database, "INSERT INTO event_columns VALUES(?, ?)",
                            &writer->insert_column);
}

struct error *writer_create(const struct writer_options *options, struct writer **out) {
    CLEANUP(writer_cleanup) struct writer *writer = NEW(struct writer);
    writer->mode = options->mode;
    writer->catalog = catalog_create();
    writer->next_chunk = writer->first_small_chunk = 1;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        writer->values[column] = reallocate(NULL, CHUNK_ROWS_LIMIT, sizeof(uint64_t));
    writer->known_masks = allocate(CHUNK_ROWS_LIMIT, sizeof *writer->known_masks);
    writer->encoded = allocate(COLUMN_SIZE_LIMIT, 1);
    struct error *error = output_file_init(&writer->file, options);
    if (!error)
        error = remember(writer, create_database(writer));
    if (error)
        writer_discard(writer);
    else
        *out = TAKE(writer);
    return error;
}

static void close_database(struct writer *writer) {
    sqlite3_finalize(TAKE(writer->insert_chunk));
    sqlite3_finalize(TAKE(writer->insert_column));
    sqlite3_close(TAKE(writer->database));
}

void writer_discard(struct writer *writer) {
    close_database(writer);
    output_file_remove(&writer->file);
}

void writer_destroy(struct writer *writer) {
    close_database(writer);
    if (!writer->finished && (writer->mode == WRITER_WHOLE || writer->file.displaced))
        output_file_remove(&writer->file);
    output_file_deinit(&writer->file);
    catalog_destroy(writer->catalog);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        free(writer->values[column]);
    free(writer->known_masks);
    free(writer->encoded);
    free(writer->failure);
    free(writer);
}

struct catalog *writer_catalog(struct writer *writer) {
    return writer->catalog;
}

const char *writer_working_path(const struct writer *writer) {
    return writer->file.working;
}

// Writes the buffer from row `first` on as a new chunk.
static struct error *write_chunk(struct writer *writer, size_t first) {
    struct chunk_layout layout = {.rows = (uint32_t)(writer->buffered - first)};
    if (!layout.rows)
        return NULL;
    int64_t id = (int64_t)writer->next_chunk++;
    uint64_t used = 0;
    for (size_t row = first; row < writer->buffered; row++)
        used |= writer->known_masks[row];
    for (; used; used &= used - 1) {
        enum column column = __builtin_ctzll(used);
        column_encode(column, writer->values[column] + first, writer->known_masks + first,
                      layout.rows, &layout.columns[column], writer->encoded);
        size_t size = column_size(&layout.columns[column], layout.rows);
        if (!size)
            continue;
        sqlite3_bind_int64(writer->insert_column, 1, id * COLUMN_SLOTS + column);
        sqlite3_bind_blob(writer->insert_column, 2, writer->encoded, (int)size, SQLITE_STATIC);
        TRY(statement_run(writer->insert_column));
    }
    AUTO_TEXT struct text summary = {0};
    chunk_layout_encode(&layout, &summary);
    sqlite3_bind_int64(writer->insert_chunk, 1, id);
    sqlite3_bind_int64(writer->insert_chunk, 2, (int64_t)layout.columns[COLUMN_TSTAMP].summary.max);
    sqlite3_bind_blob(writer->insert_chunk, 3, summary.bytes, (int)summary.length, SQLITE_STATIC);
    writer->written = writer->buffered;
    return statement_run(writer->insert_chunk);
}

static struct error *seal(struct writer *writer) {
    if (writer->written)
        TRY(run_sql(writer,
                    "DELETE FROM chunks WHERE id >= %" PRIu64 ";"
                    "DELETE FROM event_columns WHERE id >= %" PRIu64,
                    writer->first_small_chunk, writer->first_small_chunk * COLUMN_SLOTS));
    TRY(write_chunk(writer, 0));
    writer->buffered = writer->written = 0;
    writer->first_small_chunk = writer->next_chunk;
    return NULL;
}

struct error *writer_add(struct writer *writer, const struct event *event) {
    TRY(earlier_failure(writer));
    size_t row = writer->buffered++;
    writer->known_masks[row] = event->known;
    for (uint64_t known = event->known; known; known &= known - 1)
        writer->values[__builtin_ctzll(known)][row] = event->values[__builtin_ctzll(known)];
    return writer->buffered == CHUNK_ROWS_LIMIT ? remember(writer, seal(writer)) : NULL;
}

struct error *writer_add_interval(struct writer *writer, const struct event *event, uint64_t began,
                                  uint64_t end) {
    struct event slice = *event;
    uint64_t start = event_get(event, COLUMN_TSTAMP, 0);
    began = min_u64(began, start);
    if (end <= start && began < start)
        return NULL;
    do {
        uint64_t stop =
            start + min_u64(end > start ? end - start : 0, INTERVAL_SLICE - start % INTERVAL_SLICE);
        event_set(&slice, COLUMN_TSTAMP, start);
        event_set(&slice, COLUMN_EVT_TIME, stop - start);
        event_set(&slice, COLUMN_WAIT_TIME, stop - began);
        TRY(writer_add(writer, &slice));
        start = stop;
    } while (start < end);
    return NULL;
}

static struct error *attach(struct writer *writer, const char *name, const void *bytes,
                            size_t size) {
    AUTO_STATEMENT sqlite3_stmt *insert = NULL;
    TRY(database_prepare(writer->database, "INSERT OR IGNORE INTO attachments VALUES(?, ?)",
                         &insert));
    sqlite3_bind_text(insert, 1, name, -1, SQLITE_STATIC);
    sqlite3_bind_blob64(insert, 2, size ? bytes : "", size, SQLITE_STATIC);
    return statement_run(insert);
}

struct error *writer_attach(struct writer *writer, const char *name, const void *bytes,
                            size_t size) {
    TRY(earlier_failure(writer));
    return remember(writer, attach(writer, name, bytes, size));
}

static struct error *forget_before(struct writer *writer, uint64_t tstamp) {
    // Sealing at a quarter of the time kept bounds how much older data a chunk can hold on to.
    if (writer->buffered) {
        uint64_t oldest = writer->values[COLUMN_TSTAMP][0];
        uint64_t newest = writer->values[COLUMN_TSTAMP][writer->buffered - 1];
        if (oldest < tstamp || (newest > oldest && newest - oldest > (newest - tstamp) / 4))
            TRY(seal(writer));
    }
    return run_sql(writer,
                   "DELETE FROM event_columns WHERE id / %d IN"
                   " (SELECT id FROM chunks WHERE id < %" PRIu64 " AND last_tstamp < %" PRIu64 ");"
                   "DELETE FROM chunks WHERE id < %" PRIu64 " AND last_tstamp < %" PRIu64,
                   COLUMN_SLOTS, writer->first_small_chunk, tstamp, writer->first_small_chunk,
                   tstamp);
}

struct error *writer_forget_before(struct writer *writer, uint64_t tstamp) {
    TRY(earlier_failure(writer));
    return remember(writer, forget_before(writer, tstamp));
}

static struct error *commit(struct writer *writer) {
    TRY(write_chunk(writer, writer->written));
    TRY(catalog_save(writer->catalog, writer->database, writer->saved_ids));
    return run_sql(writer, "COMMIT");
}

struct error *writer_commit(struct writer *writer) {
    TRY(earlier_failure(writer));
    if (writer->mode == WRITER_WHOLE)
        return NULL;
    TRY(remember(writer, commit(writer)));
    TRY(output_file_settle(&writer->file));
    return remember(writer, run_sql(writer, "BEGIN IMMEDIATE"));
}

struct error *writer_finish(struct writer *writer) {
    TRY(earlier_failure(writer));
    fact_set_number(writer->catalog, FACT_COMPLETE, 1);
    TRY(remember(writer, seal(writer)));
    TRY(remember(writer, commit(writer)));
    // This fails while a reader has the file open. The file is whole all the same.
    error_destroy(run_sql(writer, "PRAGMA journal_mode = DELETE"));
    close_database(writer);
    TRY(output_file_settle(&writer->file));
    writer->finished = true;
    return NULL;
}
