#include "store/database.h"

#include "base/text.h"
#include "store/schema.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEADER_SIZE = 100,
    HEADER_READ_VERSION = 19,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION = 68
};
enum {
    READ_VERSION_WAL = 2,
    VALUE_SIZE_LIMIT = 64 << 20
};

struct error *damage_error(const char *format, ...) {
    AUTO_FREE char *what = FORMATTED(format);
    return error_new("the file is damaged (%s); copy or record it again", what);
}

struct error *database_error(sqlite3 *database) {
    int system_code = sqlite3_system_errno(database);
    switch (sqlite3_errcode(database)) {
    case SQLITE_FULL:
        errno = ENOSPC;
        return error_errno("the disk is full; free some space or write elsewhere with -o");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
    case SQLITE_TOOBIG:
    case SQLITE_AUTH:
        return damage_error("%s", sqlite3_errmsg(database));
    default:
        errno = system_code;
        return system_code ? error_errno("%s", sqlite3_errmsg(database))
                           : error_new("%s", sqlite3_errmsg(database));
    }
}

struct error *database_run(sqlite3 *database, const char *sql) {
    return sqlite3_exec(database, sql, NULL, NULL, NULL) ? database_error(database) : NULL;
}

struct error *database_prepare(sqlite3 *database, const char *sql, sqlite3_stmt **out) {
    return sqlite3_prepare_v2(database, sql, -1, out, NULL) ? database_error(database) : NULL;
}

bool statement_next(sqlite3_stmt *statement, struct error **error) {
    int result = sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        *error = database_error(sqlite3_db_handle(statement));
    return result == SQLITE_ROW;
}

struct error *statement_run(sqlite3_stmt *statement) {
    struct error *error = NULL;
    statement_next(statement, &error);
    sqlite3_reset(statement);
    return error;
}

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static struct error *check_header(const char *path, bool *has_log) {
    // Closing a descriptor drops the process's locks on the file. That is harmless here: a live
    // file is guarded by the locks on its -shm file.
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status))
        return error_errno("cannot open it");
    if (!S_ISREG(status.st_mode))
        return error_new("it is not a regular file; name a .mobj file that `mobj record` wrote");
    uint8_t header[HEADER_SIZE] = {0};
    if (read(file, header, sizeof header) != sizeof header ||
        memcmp(header, "SQLite format 3", 16) != 0 ||
        big_endian(header + HEADER_APPLICATION) != FORMAT_APPLICATION_ID)
        return error_new("it is not a mobj experiment; make one with `mobj record`, or from CSV or "
                         "perf.data with `mobj import`");
    uint32_t version = big_endian(header + HEADER_USER_VERSION);
    if (version > FORMAT_VERSION)
        return error_new("it has format version %u, and this mobj reads up to version %d; open it "
                         "with a newer mobj",
                         version, FORMAT_VERSION);
    if (version == 0)
        return damage_error("it has no format version");
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *log = format_string("%s-wal", real ? real : path);
    *has_log = header[HEADER_READ_VERSION] == READ_VERSION_WAL && access(log, F_OK) == 0;
    return NULL;
}

static char *uri_of(const char *path, bool immutable) {
    struct text uri = {0};
    text_add(&uri, path[0] == '/' ? "file://" : "file:./");
    for (const char *byte = path; *byte; byte++)
        if (isalnum((unsigned char)*byte) || *byte == '/')
            text_append(&uri, byte, 1);
        else
            text_format(&uri, "%%%02x", (unsigned char)*byte);
    text_add(&uri, immutable ? "?immutable=1" : "");
    return text_take(&uri);
}

struct error *database_open_experiment(const char *path, sqlite3 **out) {
    bool has_log = false;
    TRY(check_header(path, &has_log));
    // Without a log nobody is writing, so no lock and no side file is needed.
    AUTO_FREE char *uri = uri_of(path, !has_log);
    AUTO_DATABASE sqlite3 *database = NULL;
    if (sqlite3_open_v2(uri, &database,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL))
        return database_error(database);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_drop_modules(database, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, VALUE_SIZE_LIMIT);
    sqlite3_busy_timeout(database, 5000);
    // Pages are read once, so a cache that stays in the processor's own is the fastest.
    TRY(database_run(database, "PRAGMA cell_size_check = ON; PRAGMA cache_size = 6"));
    *out = TAKE(database);
    return NULL;
}

struct error *database_format_version(sqlite3 *database, unsigned *version) {
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    TRY(database_prepare(database, "PRAGMA user_version", &select));
    struct error *error = NULL;
    *version = statement_next(select, &error) ? (unsigned)sqlite3_column_int(select, 0) : 0;
    return error;
}
