// A chunk in a file, and the fetching of its columns.
#pragma once

#include "store/chunk.h"
#include "store/file_pages.h"

struct stored_chunk {
    struct chunk_summary summary; // with the catalog's ids
    struct chunk_layout layout;   // with the file's
    int64_t id;
    uint8_t **held;  // the columns' bytes, where the file's cannot be used; else NULL
    bool is_clipped; // its intervals may reach into the experiment's clip
};

// Reads and checks one column. `bytes` has room for its size.
MUST_CHECK struct error *column_fetch(sqlite3 *database, const struct stored_chunk *chunk,
                                      enum column column, uint8_t *bytes);
// The same past SQLite. False where that cannot be done, as when `pages` is NULL.
bool column_fetch_directly(const struct file_pages *pages, struct page_path *path,
                           const struct stored_chunk *chunk, enum column column, uint8_t *bytes);

// Reads every column into `held`, and adds their size to `total`.
MUST_CHECK struct error *chunk_hold(struct stored_chunk *chunk, sqlite3 *database, size_t *total);
void chunk_release(struct stored_chunk *chunk);

// Whether an enumeration has values that a later release added.
bool chunk_has_later_values(const struct chunk_layout *layout);
// Holds the chunk without them: an event of a later kind is left out, and any other such value
// becomes unknown. No row may be left.
MUST_CHECK struct error *chunk_drop_later_values(struct stored_chunk *chunk, sqlite3 *database);
