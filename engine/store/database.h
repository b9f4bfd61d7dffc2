// SQLite calls that report failure as errors, and the safe opening of an experiment for reading.
#pragma once

#include "base/error.h"

#include <sqlite3.h>
#include <stdbool.h>

NEW_ERROR struct error *database_error(sqlite3 *database);
// For contents that no writer of ours produces.
NEW_ERROR struct error *damage_error(const char *format, ...) PRINTF_LIKE(1, 2);

MUST_CHECK struct error *database_run(sqlite3 *database, const char *sql);
MUST_CHECK struct error *database_prepare(sqlite3 *database, const char *sql, sqlite3_stmt **out);
// Runs a statement that returns no rows, and resets it.
MUST_CHECK struct error *statement_run(sqlite3_stmt *statement);
// False at the end, and after a failure, which it leaves in `error`.
bool statement_next(sqlite3_stmt *statement, struct error **error);

static inline void statement_cleanup(sqlite3_stmt **statement) {
    sqlite3_finalize(*statement);
}
#define AUTO_STATEMENT CLEANUP(statement_cleanup)

static inline void database_cleanup(sqlite3 **database) {
    sqlite3_close(*database);
}
#define AUTO_DATABASE CLEANUP(database_cleanup)

// Refuses a file that is not an experiment, or is of a later format. The connection runs nothing
// that the file defines, and is for one thread.
MUST_CHECK struct error *database_open_experiment(const char *path, sqlite3 **out);
MUST_CHECK struct error *database_format_version(sqlite3 *database, unsigned *version);
