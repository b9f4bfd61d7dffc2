#include "store/catalog_file.h"

#include "base/map.h"
#include "base/text.h"
#include "store/database.h"
#include "store/facts.h"
#include "store/schema.h"

#include <inttypes.h>
#include <string.h>

enum {
    TABLE_SQL_LIMIT = 1000
};

enum list_style {
    LIST_NAMES,
    LIST_DEFINITIONS,
    LIST_PARAMETERS
};

// `format` takes the table's name, then its stored cells, each after a comma.
static char *table_sql(const struct table_schema *schema, const char *format,
                       enum list_style style) {
    AUTO_TEXT struct text list = {0};
    for (size_t i = 0; i < schema->cell_count; i++) {
        const struct value_schema *cell = &schema->cells[i];
        if (cell->kind == STORED_EXPERIMENT)
            continue;
        if (style == LIST_PARAMETERS)
            text_add(&list, ", ?");
        else
            text_format(&list, ", \"%s\"", cell->name);
        if (style == LIST_DEFINITIONS)
            text_add(&list, cell->kind == STORED_TEXT ? " TEXT" : " INTEGER");
    }
    return format_string(format, schema->name, text_string(&list));
}

struct error *catalog_create_tables(sqlite3 *database) {
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++) {
        AUTO_FREE char *sql = table_sql(
            &table_schemas[table], "CREATE TABLE %s(id INTEGER PRIMARY KEY%s, checksum INTEGER)",
            LIST_DEFINITIONS);
        TRY(database_run(database, sql));
    }
    return NULL;
}

// Of the row as the file has it. SQLite itself would not notice a changed byte in a name.
static uint32_t row_checksum(const struct table_schema *schema, uint64_t id,
                             const union cell *cells) {
    uint64_t words[ROW_CELLS_LIMIT + 1] = {id};
    size_t count = 1;
    for (size_t i = 0; i < schema->cell_count; i++)
        if (schema->cells[i].kind == STORED_TEXT)
            words[count++] = hash_bytes(cells[i].text, strlen(cells[i].text));
        else if (schema->cells[i].kind != STORED_EXPERIMENT)
            words[count++] = cells[i].number;
    return hash_bytes(words, count * sizeof *words) & INT32_MAX;
}

static struct error *save_row(const struct catalog *catalog, enum catalog_table table, uint64_t id,
                              sqlite3_stmt *insert) {
    const struct table_schema *schema = &table_schemas[table];
    const union cell *cells = catalog_row(catalog, table, id);
    int parameter = 1;
    sqlite3_bind_int64(insert, parameter++, (int64_t)id);
    for (size_t i = 0; i < schema->cell_count; i++)
        if (schema->cells[i].kind == STORED_TEXT)
            sqlite3_bind_text(insert, parameter++, cells[i].text, -1, SQLITE_STATIC);
        else if (schema->cells[i].kind != STORED_EXPERIMENT)
            sqlite3_bind_int64(insert, parameter++, (int64_t)cells[i].number);
    sqlite3_bind_int64(insert, parameter, row_checksum(schema, id, cells));
    return statement_run(insert);
}

struct error *catalog_save(struct catalog *catalog, sqlite3 *database,
                           uint64_t saved[TABLE_COUNT]) {
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++) {
        number_list *replaced = catalog_replaced(catalog, table);
        uint64_t last = catalog_last_id(catalog, table);
        if (saved[table] == last && !replaced->count)
            continue;
        AUTO_FREE char *sql = table_sql(
            &table_schemas[table], "INSERT OR REPLACE INTO %s VALUES(?%s, ?)", LIST_PARAMETERS);
        AUTO_STATEMENT sqlite3_stmt *insert = NULL;
        TRY(database_prepare(database, sql, &insert));
        ARRAY_EACH(id, replaced)
            if (*id <= saved[table])
                TRY(save_row(catalog, table, *id, insert));
        replaced->count = 0;
        while (saved[table] < last)
            TRY(save_row(catalog, table, ++saved[table], insert));
    }
    return NULL;
}

struct load {
    struct catalog *catalog;
    uint64_t expid;
    bool merge;
    struct id_maps *maps;
};

// Returns whether the row has its checksum.
static bool read_cells(const struct load *load, const struct table_schema *schema, uint64_t id,
                       sqlite3_stmt *select, union cell *cells) {
    int position = 1;
    for (size_t i = 0; i < schema->cell_count; i++) {
        if (schema->cells[i].kind == STORED_EXPERIMENT) {
            cells[i].number = load->expid;
        } else if (schema->cells[i].kind == STORED_TEXT) {
            const char *text = (const char *)sqlite3_column_text(select, position++);
            cells[i].text = text ? text : "";
        } else {
            cells[i].number = (uint64_t)sqlite3_column_int64(select, position++);
        }
    }
    return sqlite3_column_int64(select, position) == row_checksum(schema, id, cells);
}

// Turns the file's ids into the catalog's.
static struct error *resolve_cells(const struct load *load, const struct table_schema *schema,
                                   union cell *cells) {
    for (size_t i = 0; i < schema->cell_count; i++) {
        const struct value_schema *cell = &schema->cells[i];
        if (cell->kind != STORED_ID && cell->kind != STORED_CHOICE)
            continue;
        const number_list *ids = cell->kind == STORED_ID ? &load->maps->of[cell->about] : NULL;
        if (cells[i].number >= (ids ? ids->count : cell->about))
            return damage_error("%s.%s holds %" PRIu64, schema->name, cell->name, cells[i].number);
        if (ids)
            cells[i].number = ids->items[cells[i].number];
    }
    return NULL;
}

static struct error *load_table(const struct load *load, enum catalog_table table,
                                sqlite3 *database) {
    const struct table_schema *schema = &table_schemas[table];
    number_list *ids = &load->maps->of[table];
    bool shared = load->merge && schema->cells[0].kind != STORED_EXPERIMENT;
    AUTO_FREE char *sql = table_sql(schema, "SELECT rowid%2$s, checksum FROM %1$s", LIST_NAMES);
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    TRY(database_prepare(database, sql, &select));
    ARRAY_PUSH(ids, 0);
    struct error *error = NULL;
    while (statement_next(select, &error)) {
        if ((uint64_t)sqlite3_column_int64(select, 0) != ids->count)
            return damage_error("%s lacks row %zu", schema->name, ids->count);
        union cell cells[ROW_CELLS_LIMIT];
        bool is_intact = read_cells(load, schema, ids->count, select, cells);
        TRY(resolve_cells(load, schema, cells));
        if (!is_intact)
            return damage_error("row %zu of %s fails its checksum", ids->count, schema->name);
        ARRAY_PUSH(ids, (shared ? catalog_intern : catalog_add)(load->catalog, table, cells));
    }
    return error;
}

// Whoever walks a chain of callers or of inlined frames can count on its end being near.
static struct error *check_chains(const struct catalog *catalog, enum catalog_table table,
                                  size_t link_offset) {
    uint64_t last = catalog_last_id(catalog, table);
    AUTO_FREE uint16_t *depths = allocate(last + 1, sizeof *depths);
    for (uint64_t id = 1; id <= last; id++) {
        const union cell *cells = catalog_row(catalog, table, id);
        depths[id] = depths[cells[link_offset / sizeof *cells].number] + 1;
        if (depths[id] > CHAIN_LIMIT)
            return damage_error("%s nest deeper than %d", table_schemas[table].name, CHAIN_LIMIT);
    }
    return NULL;
}

static struct error *check_members(const struct catalog *catalog) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_MEMBERS); id++)
        if (catalog_member(catalog, id)->type >= catalog_member(catalog, id)->owner)
            return damage_error("a type contains itself");
    return NULL;
}

// These texts become names of metrics and units, which are parsed and printed as mobj's own.
static struct error *check_metric_words(const struct catalog *catalog, uint64_t expid) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_COUNTERS); id++) {
        const char *name = catalog_counter(catalog, id)->name;
        if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] ||
            counter_name_is_reserved(name))
            return damage_error("a counter has a name that no metric can have");
    }
    const char *unit = fact_text(catalog, expid, FACT_MEM_UNIT);
    if (unit && *unit && strcmp(unit, "ns") != 0 && strcmp(unit, "cycles") != 0 &&
        strcmp(unit, "samples") != 0)
        return damage_error("mem is in no known unit");
    return NULL;
}

// A computed column or a long default would let a few bytes of file cost any time and memory.
static struct error *check_tables_are_plain(sqlite3 *database) {
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    TRY(database_prepare(database, "SELECT sql FROM sqlite_schema WHERE type LIKE 'table'",
                         &select));
    struct error *error = NULL;
    while (statement_next(select, &error)) {
        const char *sql = (const char *)sqlite3_column_text(select, 0);
        if (sql && (strlen(sql) > TABLE_SQL_LIMIT || strchr(sql, '(') != strrchr(sql, '(')))
            return damage_error("a table is not as mobj makes it");
    }
    return error;
}

struct error *catalog_load(struct catalog *catalog, sqlite3 *database, uint64_t expid, bool merge,
                           struct id_maps *maps) {
    TRY(check_tables_are_plain(database));
    struct load load = {catalog, expid, merge, maps};
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++)
        TRY(load_table(&load, table, database));
    TRY(check_chains(catalog, TABLE_STACKS, offsetof(struct stack_row, caller)));
    TRY(check_chains(catalog, TABLE_FRAMES, offsetof(struct frame_row, inlined_into)));
    TRY(check_chains(catalog, TABLE_TYPES, offsetof(struct type_row, element)));
    TRY(check_metric_words(catalog, expid));
    return check_members(catalog);
}

void id_maps_deinit(struct id_maps *maps) {
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++)
        ARRAY_FREE(&maps->of[table]);
}
