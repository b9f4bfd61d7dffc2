#include "grammar/source.h"
#include "importing.h"
#include "reading.h"
#include "sql/events.h"
#include "store/database.h"

#include <math.h>
#include <string.h>

static struct error *statement_error(sqlite3 *database, const char *sql) {
#if SQLITE_VERSION_NUMBER >= 3038000
    int offset = sqlite3_error_offset(database);
#else
    int offset = -1;
#endif
    if (sqlite3_errcode(database) != SQLITE_ERROR)
        return error_new("%s", sqlite3_errmsg(database));
    if (offset < 0 || (size_t)offset >= strlen(sql))
        return error_usage("SQL: %s", sqlite3_errmsg(database));
    struct span span = {(uint32_t)offset, (uint32_t)offset + 1};
    return source_error(&(struct source){.text = sql}, span, "SQL: %s", sqlite3_errmsg(database));
}

static struct error *prepare(sqlite3 *database, const char *sql, sqlite3_stmt **statement) {
    const char *rest;
    if (sqlite3_prepare_v2(database, sql, -1, statement, &rest))
        return statement_error(database, sql);
    AUTO_STATEMENT sqlite3_stmt *second = NULL;
    if (!*statement || sqlite3_prepare_v2(database, rest, -1, &second, NULL) || second)
        return error_usage("give one SQL statement, such as 'SELECT count(*) FROM events'");
    if (!sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement))
        return error_usage("sql only reads; give a SELECT");
    return NULL;
}

static const char *cell_text(sqlite3_stmt *statement, int column) {
    return (const char *)sqlite3_column_text(statement, column);
}

static json_t *cell_json(sqlite3_stmt *statement, int column) {
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(statement, column)))
        return json_real(sqlite3_column_double(statement, column));
    return json_name(cell_text(statement, column));
}

static int print_json(sqlite3_stmt *statement) {
    json_auto_t *columns = json_array(), *rows = json_array();
    int count = sqlite3_column_count(statement), result;
    for (int i = 0; i < count; i++)
        json_array_append_new(columns, json_name(sqlite3_column_name(statement, i)));
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_array();
        for (int i = 0; i < count; i++)
            json_array_append_new(row, cell_json(statement, i));
        json_array_append_new(rows, row);
    }
    if (result == SQLITE_DONE)
        json_print(stdout, json_pack("{sO sO}", "columns", columns, "rows", rows));
    return result;
}

static int print_grid(sqlite3_stmt *statement, enum output_format format) {
    int count = sqlite3_column_count(statement), result;
    AUTO_FREE char *alignment = memset(allocate((size_t)count + 1, 1), 'r', (size_t)count);
    AUTO_GRID struct grid grid = {.alignment = alignment};
    for (int i = 0; i < count; i++)
        grid_add(&grid, "%s", sqlite3_column_name(statement, i));
    while ((result = sqlite3_step(statement)) == SQLITE_ROW && !ferror(stdout)) {
        for (int i = 0; i < count; i++) {
            if (sqlite3_column_type(statement, i) == SQLITE_TEXT)
                alignment[i] = 'l';
            grid_add(&grid, "%s", cell_text(statement, i) ?: format == FORMAT_CSV ? "" : "NULL");
        }
        if (format == FORMAT_CSV) { // needs no widths, so it streams
            grid_print(stdout, &grid, format);
            grid_deinit(&grid);
        }
    }
    if (result == SQLITE_DONE)
        grid_print(stdout, &grid, format);
    return result == SQLITE_ROW ? SQLITE_DONE : result;
}

static struct error *run_sql(struct call *call) {
    const char *sql = call->operand_count ? call->operands[call->operand_count - 1] : NULL;
    if (!sql || ends_with(sql, ".mobj") || is_perf_data(sql))
        return error_usage("give a query last, such as 'SELECT count(*) FROM events'");
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, call->operand_count - 1, &reading));
    CLEANUP(sql_session_cleanup) struct sql_session *session = NULL;
    TRY(sql_session_create(reading.analysis, reading.filter, &session));
    AUTO_STATEMENT sqlite3_stmt *statement = NULL;
    TRY(prepare(sql_session_database(session), sql, &statement));
    say_missing_events(reading.analysis);
    int result = reading.format == FORMAT_JSON ? print_json(statement)
                                               : print_grid(statement, reading.format);
    return result == SQLITE_DONE
               ? NULL
               : error_new("SQL: %s", sqlite3_errmsg(sql_session_database(session)));
}

const struct verb sql_verb = {
    .name = "sql",
    .synopsis = "[FILE...] QUERY [options]",
    .summary = "run a read-only SQL query over the events",
    .description =
        "Runs a SQLite query over the table `events`, which has a column for each token "
        "and object, and cost_mem, cost_cpu and so on for the metrics. SQLite's integers "
        "are signed: hex64(x), udec(x), ucmp, ult, ule, ugt and uge take them as "
        "unsigned. label('Function', key) names a key.",
    .example = "mobj sql 'SELECT hex64(VADDR), count(DISTINCT TID), sum(cost_mem) FROM events "
               "GROUP BY 1 ORDER BY 3 DESC LIMIT 5'",
    .options = {format_options, filter_options, definition_options},
    .run = run_sql,
};
