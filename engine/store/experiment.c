#include "store/experiment.h"

#include "base/recovery.h"
#include "store/database.h"
#include "store/experiment_private.h"
#include "store/facts.h"
#include "store/schema.h"

enum {
    HELD_BYTES_LIMIT = 128 << 20,
    IDLE_CONNECTIONS_LIMIT = 256, // over all files, since each takes a descriptor
    DIRECT_FILES_LIMIT = 64,      // as does each that is read past SQLite
};

struct error *file_borrow_connection(struct experiment_file *file, sqlite3 **out) {
    recoverable_lock(&file->lock);
    *out = file->idle.count ? file->idle.items[--file->idle.count] : NULL;
    recoverable_unlock(&file->lock);
    if (*out)
        return NULL;
    struct stat now;
    if (!stat(file->path, &now)) {
        if (file->identity.st_ino &&
            (now.st_ino != file->identity.st_ino || now.st_dev != file->identity.st_dev))
            return error_new("another file has taken its name since it was opened; start again");
        if (!file->identity.st_ino)
            file->identity = now;
    }
    return database_open_experiment(file->path, out);
}

void file_return_connection(struct experiment_file *file, sqlite3 *database) {
    recoverable_lock(&file->lock);
    if (file->idle.count < file->idle_limit)
        ARRAY_PUSH(&file->idle, TAKE(database));
    recoverable_unlock(&file->lock);
    sqlite3_close(database);
}

static void map_id_range(struct column_summary *summary, const number_list *ids) {
    uint64_t first = summary->min, last = summary->max;
    summary->min = UINT64_MAX;
    summary->max = summary->absent = 0;
    for (uint64_t id = first; id <= last; id++) {
        summary->min = min_u64(summary->min, ids->items[id]);
        summary->max = max_u64(summary->max, ids->items[id]);
    }
}

static struct error *summarise(const struct experiment *experiment, uint64_t expid,
                               struct stored_chunk *chunk) {
    chunk->summary = (struct chunk_summary){.experiment = expid, .rows = chunk->layout.rows};
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        const struct value_schema *schema = &column_schemas[column];
        struct column_summary summary = chunk->layout.columns[column].summary;
        if (!summary.known)
            continue;
        if (schema->kind == STORED_ID) {
            const number_list *ids = &experiment->files[expid - 1].ids.of[schema->about];
            if (summary.max >= ids->count)
                return damage_error("an event's %s is not in its table", schema->name);
            if (experiment->file_count > 1)
                map_id_range(&summary, ids);
        }
        chunk->summary.columns[column] = summary;
    }
    return NULL;
}

static struct error *load_chunks(struct experiment *experiment,
                                 const struct catalog_source *source) {
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    TRY(database_prepare(source->database, "SELECT rowid, summary FROM chunks", &select));
    struct error *error = NULL;
    bool has_later_parts = false;
    for (int64_t previous = 0; statement_next(select, &error);) {
        ARRAY_PUSH(&experiment->chunks, {.id = sqlite3_column_int64(select, 0)});
        struct stored_chunk *chunk = &experiment->chunks.items[experiment->chunks.count - 1];
        if (chunk->id <= previous || chunk->id >= INT64_MAX / COLUMN_SLOTS)
            return damage_error("its chunks are out of order");
        previous = chunk->id;
        const void *bytes = sqlite3_column_blob(select, 1);
        TRY(chunk_layout_decode(bytes, (size_t)sqlite3_column_bytes(select, 1), source->version,
                                &chunk->layout));
        has_later_parts |= chunk->layout.has_later_columns;
        if (chunk_has_later_values(&chunk->layout)) {
            has_later_parts = true;
            TRY(chunk_drop_later_values(chunk, source->database));
        }
        TRY(summarise(experiment, source->expid, chunk));
        if (!chunk->layout.rows)
            chunk_release(&experiment->chunks.items[--experiment->chunks.count]);
    }
    if (has_later_parts)
        catalog_add_fact(experiment->catalog,
                         &(struct fact_row){source->expid, FACT_NOTE,
                                            "A later release wrote this file, and some of what it "
                                            "recorded is left out. A newer mobj shows it all."});
    return error;
}

// A recorder merges its newest chunks and a flight recorder drops old ones, so they are read now.
static struct error *hold_newest_chunks(struct experiment *experiment, size_t first,
                                        sqlite3 *database) {
    size_t total = 0;
    for (size_t i = experiment->chunks.count; i-- > first && total < HELD_BYTES_LIMIT;)
        TRY(chunk_hold(&experiment->chunks.items[i], database, &total));
    return NULL;
}

static struct error *load_file(struct experiment *experiment, uint64_t expid) {
    struct experiment_file *file = &experiment->files[expid - 1];
    AUTO_DATABASE sqlite3 *database = NULL;
    TRY(file_borrow_connection(file, &database));
    TRY(database_run(database, "BEGIN"));
    struct catalog_source source = {database, .expid = expid, .merge = experiment->file_count > 1};
    TRY(database_format_version(database, &source.version));
    TRY(catalog_load(experiment->catalog, &source, &file->ids));
    size_t first = experiment->chunks.count;
    TRY(load_chunks(experiment, &source));
    // An open connection would keep the recorder from leaving one file when it finishes.
    if (!fact_number(experiment->catalog, expid, FACT_COMPLETE, 0))
        return hold_newest_chunks(experiment, first, database);
    TRY(database_run(database, "COMMIT"));
    if (experiment->file_count <= DIRECT_FILES_LIMIT)
        file->pages = file_pages_open(file->path, &file->identity, database);
    file_return_connection(file, TAKE(database));
    return NULL;
}

struct error *experiment_open(const char *const *paths, size_t count, struct experiment **out) {
    CLEANUP(experiment_cleanup) struct experiment *experiment = NEW(struct experiment);
    experiment->catalog = catalog_create();
    experiment->files = allocate(count, sizeof *experiment->files);
    experiment->file_count = count;
    for (size_t i = 0; i < count; i++) {
        experiment->files[i].path = copy_string(paths[i]);
        experiment->files[i].idle_limit = IDLE_CONNECTIONS_LIMIT / count;
        pthread_mutex_init(&experiment->files[i].lock, NULL);
    }
    for (size_t i = 0; i < count; i++)
        TRY(error_prefix(load_file(experiment, i + 1), "%s", paths[i]));
    *out = TAKE(experiment);
    return NULL;
}

void experiment_destroy(struct experiment *experiment) {
    ARRAY_EACH(chunk, &experiment->chunks)
        chunk_release(chunk);
    ARRAY_FREE(&experiment->chunks);
    for (size_t i = 0; i < experiment->file_count; i++) {
        struct experiment_file *file = &experiment->files[i];
        ARRAY_EACH(database, &file->idle)
            sqlite3_close(*database);
        ARRAY_FREE(&file->idle);
        file_pages_cleanup(&file->pages);
        pthread_mutex_destroy(&file->lock);
        id_maps_deinit(&file->ids);
        free(file->path);
        free(file->name);
    }
    free(experiment->files);
    catalog_destroy(experiment->catalog);
    free(experiment);
}

size_t experiment_file_count(const struct experiment *experiment) {
    return experiment->file_count;
}

const char *experiment_path(const struct experiment *experiment, uint64_t expid) {
    if (expid - 1 >= experiment->file_count)
        return "";
    return experiment->files[expid - 1].name ?: experiment->files[expid - 1].path;
}

void experiment_rename(struct experiment *experiment, uint64_t expid, const char *name) {
    free(experiment->files[expid - 1].name);
    experiment->files[expid - 1].name = copy_string(name);
}

const struct catalog *experiment_catalog(const struct experiment *experiment) {
    return experiment->catalog;
}

size_t experiment_chunk_count(const struct experiment *experiment) {
    return experiment->chunks.count;
}

const struct chunk_summary *experiment_chunk(const struct experiment *experiment, size_t chunk) {
    return &experiment->chunks.items[chunk].summary;
}

struct column_summary experiment_column(const struct experiment *experiment, enum column column) {
    struct column_summary whole = {0};
    ARRAY_EACH(chunk, &experiment->chunks)
        summary_merge(&whole, chunk->summary.columns[column]);
    return whole;
}

static struct error *read_attachment(sqlite3 *database, const char *name, struct text *bytes,
                                     bool *found) {
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    TRY(database_prepare(database, "SELECT bytes FROM attachments WHERE name = ?", &select));
    sqlite3_bind_text(select, 1, name, -1, SQLITE_STATIC);
    struct error *error = NULL;
    *found = statement_next(select, &error);
    if (*found) {
        const char *blob = sqlite3_column_blob(select, 0);
        text_append(bytes, blob, (size_t)sqlite3_column_bytes(select, 0));
    }
    return error;
}

struct error *experiment_attachment(struct experiment *experiment, const char *name,
                                    struct text *bytes, bool *found) {
    *found = false;
    for (size_t i = 0; i < experiment->file_count && !*found; i++) {
        struct experiment_file *file = &experiment->files[i];
        sqlite3 *database;
        TRY(error_prefix(file_borrow_connection(file, &database), "%s", file->path));
        struct error *error = read_attachment(database, name, bytes, found);
        file_return_connection(file, database);
        TRY(error_prefix(error, "%s", file->path));
    }
    return NULL;
}
