// Moves a catalog to and from the plain tables of an experiment file.
#pragma once

#include "base/array.h"
#include "store/catalog.h"

#include <sqlite3.h>

enum {
    CHAIN_LIMIT = 8192
}; // callers of a stack, inlined frames, nested types

MUST_CHECK struct error *catalog_create_tables(sqlite3 *database);

// Writes the rows that are new or were replaced since the last call. `saved` holds the last id
// written of each table, and starts as zeros.
MUST_CHECK struct error *catalog_save(struct catalog *catalog, sqlite3 *database,
                                      uint64_t saved[TABLE_COUNT]);

// For each table, the catalog's id of each id in a file; item 0 is 0.
struct id_maps {
    number_list of[TABLE_COUNT];
};

struct catalog_source {
    sqlite3 *database;
    unsigned version; // of the format
    uint64_t expid;
    bool merge; // equal names share a row; without it an empty catalog gets the file's own ids
};

// Checks the file's rows and adds them.
MUST_CHECK struct error *catalog_load(struct catalog *catalog, const struct catalog_source *source,
                                      struct id_maps *maps);
void id_maps_deinit(struct id_maps *maps);
