#include "sql/events.h"

#include "expr/tokens.h"
#include "query/objects/objects.h"
#include "query/query.h"
#include "query/run/scan.h"

#include <string.h>

struct sql_column {
    char *name, *expression;
    bool is_read; // by the statement
};

struct sql_session {
    sqlite3_vtab table; // first, so that SQLite's pointer to it is one to the session
    sqlite3 *database;
    struct analysis *analysis;
    const char *filter;
    ARRAY(struct sql_column) columns;
};

struct events_cursor {
    sqlite3_vtab_cursor base;
    struct scan *scan;
    struct scan_batch batch;
    size_t row;
    sqlite3_int64 rowid;
    size_t positions[]; // of each column that is read, in the scan
};

static struct sql_column *find_column(const struct sql_session *session, const char *name) {
    ARRAY_EACH(column, &session->columns)
        if (strcasecmp(column->name, name) == 0)
            return column;
    return NULL;
}

static void add_column(struct sql_session *session, const char *name, const char *expression) {
    if (!find_column(session, name))
        ARRAY_PUSH(&session->columns,
                   (struct sql_column){copy_string(name), copy_string(expression)});
}

static void list_columns(struct sql_session *session) {
    EACH(token, tokens, TOKEN_COUNT) {
        if (token->meaning == MEANS_SET)
            continue;
        add_column(session, token->name, token->name);
        if (token->alias)
            add_column(session, token->alias, token->name);
    }
    const struct objects *objects = analysis_objects(session->analysis);
    for (size_t i = 0; i < objects_count(objects); i++)
        add_column(session, objects_at(objects, i)->name, objects_at(objects, i)->term);
    size_t count;
    const struct metric_description *metrics = analysis_metrics(session->analysis, &count);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *expression = NULL, *name = format_string("cost_%s", metrics[i].name);
        // Only the metrics that add up have a part in each event.
        CLEANUP(error_cleanup)
        struct error *error = metric_expression(session->analysis, metrics[i].name, &expression);
        if (!error)
            add_column(session, name, expression);
    }
}

static int connect_events(sqlite3 *database, void *context, int argc, const char *const *argv,
                          sqlite3_vtab **table, char **message) {
    (void)argc, (void)argv, (void)message;
    struct sql_session *session = context;
    sqlite3_str *schema = sqlite3_str_new(database);
    ARRAY_EACH(column, &session->columns)
        sqlite3_str_appendf(schema, "%s\"%w\" INTEGER",
                            column == session->columns.items ? "CREATE TABLE events(" : ", ",
                            column->name);
    sqlite3_str_appendall(schema, ")");
    char *sql = sqlite3_str_finish(schema);
    int result = sql ? sqlite3_declare_vtab(database, sql) : SQLITE_NOMEM;
    sqlite3_free(sql);
    *table = &session->table;
    return result;
}

static int disconnect_events(sqlite3_vtab *table) {
    (void)table;
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *plan) {
    // SQLite's mask has one bit for all columns from the 64th on.
    struct sql_session *session = (struct sql_session *)table;
    for (size_t i = 0; i < session->columns.count; i++)
        session->columns.items[i].is_read |= plan->colUsed >> min_u64(i, 63) & 1;
    plan->estimatedCost = 1e7;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
    size_t columns = ((struct sql_session *)table)->columns.count;
    *cursor = allocate(1, sizeof(struct events_cursor) + columns * sizeof(size_t));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    scan_cleanup(&((struct events_cursor *)cursor)->scan);
    free(cursor);
    return SQLITE_OK;
}

static int outcome(sqlite3_vtab_cursor *cursor, struct error *error) {
    if (!error)
        return SQLITE_OK;
    sqlite3_free(cursor->pVtab->zErrMsg);
    cursor->pVtab->zErrMsg = sqlite3_mprintf("%s", error->message);
    error_destroy(error);
    return SQLITE_IOERR;
}

static int next_event(sqlite3_vtab_cursor *base) {
    struct events_cursor *cursor = (struct events_cursor *)base;
    cursor->rowid++;
    if (++cursor->row < cursor->batch.rows)
        return SQLITE_OK;
    cursor->row = 0;
    return outcome(base, scan_next(cursor->scan, &cursor->batch));
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *text, int argc,
                      sqlite3_value **argv) {
    (void)plan, (void)text, (void)argc, (void)argv;
    struct events_cursor *cursor = (struct events_cursor *)base;
    struct sql_session *session = (struct sql_session *)base->pVtab;
    AUTO_ARRAY ARRAY(const char *) expressions = {0};
    for (size_t i = 0; i < session->columns.count; i++)
        if (session->columns.items[i].is_read) {
            cursor->positions[i] = expressions.count;
            ARRAY_PUSH(&expressions, session->columns.items[i].expression);
        }
    scan_cleanup(&cursor->scan);
    cursor->scan = NULL;
    cursor->batch.rows = 0;
    cursor->rowid = 0;
    struct scan_request request = {session->filter, expressions.items, expressions.count};
    return outcome(base, scan_open(session->analysis, &request, &cursor->scan)) ?: next_event(base);
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    return ((struct events_cursor *)cursor)->batch.rows == 0;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int index) {
    const struct events_cursor *cursor = (struct events_cursor *)base;
    const struct scan_column *column = &cursor->batch.columns[cursor->positions[index]];
    if (column->known[cursor->row])
        sqlite3_result_int64(result, (sqlite3_int64)column->values[cursor->row]);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = ((struct events_cursor *)cursor)->rowid;
    return SQLITE_OK;
}

static const sqlite3_module events_module = {
    .xConnect = connect_events,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_events,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext = next_event,
    .xEof = is_at_end,
    .xColumn = read_column,
    .xRowid = read_rowid,
};

struct error *sql_session_create(struct analysis *analysis, const char *filter,
                                 struct sql_session **out) {
    CLEANUP(sql_session_cleanup) struct sql_session *session = NEW(struct sql_session);
    session->analysis = analysis;
    session->filter = filter;
    list_columns(session);
    if (session->columns.count > SCAN_COLUMNS_LIMIT)
        return error_usage("SQL allows %d columns, and these definitions make %zu; load fewer",
                           SCAN_COLUMNS_LIMIT, session->columns.count);
    if (sqlite3_open(":memory:", &session->database) ||
        sqlite3_create_module(session->database, "events", &events_module, session))
        return error_new("cannot start SQLite: %s", sqlite3_errmsg(session->database));
    // A misspelt "column" must not turn into a string.
    sqlite3_db_config(session->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_limit(session->database, SQLITE_LIMIT_ATTACHED, 0);
    sql_add_functions(session->database, analysis);
    *out = TAKE(session);
    return NULL;
}

void sql_session_destroy(struct sql_session *session) {
    sqlite3_close(session->database);
    ARRAY_EACH(column, &session->columns) {
        free(column->name);
        free(column->expression);
    }
    ARRAY_FREE(&session->columns);
    free(session);
}

sqlite3 *sql_session_database(const struct sql_session *session) {
    return session->database;
}
