#include "store/stored_chunk.h"

#include "base/array.h"
#include "base/map.h"
#include "store/database.h"
#include "store/planes.h"
#include "store/schema.h"
#include "store/unpack.h"

#include <inttypes.h>
#include <string.h>

bool column_fetch_directly(const struct file_pages *pages, struct page_path *path,
                           const struct stored_chunk *chunk, enum column column, uint8_t *bytes) {
    const struct column_layout *layout = &chunk->layout.columns[column];
    size_t size = column_size(layout, chunk->layout.rows);
    return pages && file_pages_read(pages, path, chunk->id * COLUMN_SLOTS + column, bytes, size) &&
           hash_bytes(bytes, size) == layout->checksum;
}

struct error *column_fetch(sqlite3 *database, const struct stored_chunk *chunk, enum column column,
                           uint8_t *bytes) {
    const struct column_layout *layout = &chunk->layout.columns[column];
    size_t size = column_size(layout, chunk->layout.rows);
    sqlite3_blob *blob = NULL;
    struct error *error = NULL;
    if (sqlite3_blob_open(database, "main", "event_columns", "bytes",
                          chunk->id * COLUMN_SLOTS + column, 0, &blob) ||
        sqlite3_blob_read(blob, bytes, (int)size, 0))
        error = database_error(database);
    else if (hash_bytes(bytes, size) != layout->checksum)
        error = damage_error("%s in chunk %" PRId64 " fails its checksum",
                             column_schemas[column].name, chunk->id);
    sqlite3_blob_close(blob);
    return error;
}

struct error *chunk_hold(struct stored_chunk *chunk, sqlite3 *database, size_t *total) {
    if (chunk->held)
        return NULL;
    chunk->held = allocate(COLUMN_COUNT, sizeof *chunk->held);
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        size_t size = column_size(&chunk->layout.columns[column], chunk->layout.rows);
        if (!size)
            continue;
        chunk->held[column] = allocate(size, 1);
        TRY(column_fetch(database, chunk, column, chunk->held[column]));
        *total += size;
    }
    return NULL;
}

void chunk_release(struct stored_chunk *chunk) {
    for (enum column column = 0; chunk->held && column < COLUMN_COUNT; column++)
        free(chunk->held[column]);
    free(TAKE(chunk->held));
}

static bool is_later(enum column column, uint64_t value) {
    return column_schemas[column].kind == STORED_CHOICE && value >= column_schemas[column].about;
}

bool chunk_has_later_values(const struct chunk_layout *layout) {
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (is_later(column, layout->columns[column].summary.max))
            return true;
    return false;
}

static void decode_whole(const struct stored_chunk *chunk, enum column column, uint64_t *values,
                         uint8_t *known) {
    size_t rows = chunk->layout.rows;
    column_decode((struct packed_column){&chunk->layout.columns[column], rows, chunk->held[column]},
                  WHOLE_VALUE, 0, NULL, rows, values, known);
}

struct error *chunk_drop_later_values(struct stored_chunk *chunk, sqlite3 *database) {
    TRY(chunk_hold(chunk, database, &(size_t){0}));
    size_t rows = chunk->layout.rows, kept = 0;
    AUTO_FREE uint64_t *kinds = allocate(rows, sizeof *kinds);
    AUTO_FREE uint64_t *wait_kinds = allocate(rows, sizeof *wait_kinds);
    AUTO_FREE uint64_t *values = allocate(rows, sizeof *values);
    AUTO_FREE uint64_t *known_masks = allocate(rows, sizeof *known_masks);
    AUTO_FREE uint8_t *known = allocate(rows, 1);
    AUTO_FREE uint8_t *encoded = allocate(COLUMN_SIZE_LIMIT, 1);
    decode_whole(chunk, COLUMN_KIND, kinds, NULL);
    decode_whole(chunk, COLUMN_WAIT_KIND, wait_kinds, NULL);
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        decode_whole(chunk, column, values, known);
        kept = 0;
        for (size_t row = 0; row < rows; row++) {
            if (is_later(COLUMN_KIND, kinds[row]))
                continue;
            uint64_t value = values[row];
            // A wait of a later kind might be either `sync` or `idle`, so it counts in neither.
            if (column == COLUMN_FLAGS && is_later(COLUMN_WAIT_KIND, wait_kinds[row]))
                value &= ~(uint64_t)FLAG_WAIT;
            known_masks[kept] = known[row] && !is_later(column, value) ? COLUMN_BIT(column) : 0;
            values[kept++] = value;
        }
        struct column_layout *layout = &chunk->layout.columns[column];
        column_encode(column, values, known_masks, kept, layout, encoded);
        size_t size = column_size(layout, kept);
        free(chunk->held[column]);
        chunk->held[column] = size ? memcpy(allocate(size, 1), encoded, size) : NULL;
    }
    chunk->layout.rows = (uint32_t)kept;
    return NULL;
}
