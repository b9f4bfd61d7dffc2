#include "store/catalog_file.h"

#include "base/map.h"
#include "base/text.h"
#include "store/database.h"
#include "store/facts.h"
#include "store/schema.h"

#include <inttypes.h>
#include <string.h>

enum {
    TABLE_SQL_LIMIT = 4000,
    STORED_FIELDS_LIMIT = 64
};

enum list_style {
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
            text_format(&list, ", \"%s\" %s", cell->name,
                        cell->kind == STORED_TEXT ? "TEXT" : "INTEGER");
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

// SQLite itself would not notice a changed byte in a name. `words` are the id and the fields.
static uint32_t row_checksum(const uint64_t *words, size_t count, uint64_t names_hash) {
    return (hash_bytes(words, count * sizeof *words) + names_hash) & INT32_MAX;
}

static uint64_t hash_text(const char *text) {
    return hash_bytes(text, strlen(text));
}

// A field is found by its name, so a damaged name must not pass for that of a later field.
static uint64_t hash_field_names(const struct table_schema *schema) {
    uint64_t sum = 0;
    for (size_t i = 0; i < schema->cell_count; i++)
        if (schema->cells[i].kind != STORED_EXPERIMENT)
            sum += hash_text(schema->cells[i].name);
    return sum;
}

static struct error *save_row(const struct catalog *catalog, enum catalog_table table, uint64_t id,
                              uint64_t names_hash, sqlite3_stmt *insert) {
    const struct table_schema *schema = &table_schemas[table];
    const union cell *cells = catalog_row(catalog, table, id);
    uint64_t words[ROW_CELLS_LIMIT + 1] = {id};
    int count = 1;
    sqlite3_bind_int64(insert, count, (int64_t)id);
    for (size_t i = 0; i < schema->cell_count; i++) {
        if (schema->cells[i].kind == STORED_TEXT) {
            words[count++] = hash_text(cells[i].text);
            sqlite3_bind_text(insert, count, cells[i].text, -1, SQLITE_STATIC);
        } else if (schema->cells[i].kind != STORED_EXPERIMENT) {
            words[count++] = cells[i].number;
            sqlite3_bind_int64(insert, count, (int64_t)cells[i].number);
        }
    }
    sqlite3_bind_int64(insert, count + 1, row_checksum(words, (size_t)count, names_hash));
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
        uint64_t names_hash = hash_field_names(&table_schemas[table]);
        ARRAY_EACH(id, replaced)
            if (*id <= saved[table])
                TRY(save_row(catalog, table, *id, names_hash, insert));
        replaced->count = 0;
        while (saved[table] < last)
            TRY(save_row(catalog, table, ++saved[table], names_hash, insert));
    }
    return NULL;
}

// A table as the file has it, which may be with fewer fields than the schema or with more.
struct stored_table {
    const struct table_schema *schema;
    sqlite3_stmt *select; // the id, the fields and the checksum
    int checksum_position;
    int cell_at[STORED_FIELDS_LIMIT]; // for each position, or -1
    bool is_text[STORED_FIELDS_LIMIT];
    uint64_t names_hash;
};

static int cell_named(const struct table_schema *schema, const char *name) {
    for (size_t i = 0; i < schema->cell_count; i++)
        if (schema->cells[i].kind != STORED_EXPERIMENT && !strcmp(schema->cells[i].name, name))
            return (int)i;
    return -1;
}

static struct error *match_fields(struct stored_table *table, unsigned version) {
    const struct table_schema *schema = table->schema;
    table->checksum_position = sqlite3_column_count(table->select) - 1;
    bool is_sound = table->checksum_position > 0 && table->checksum_position <= STORED_FIELDS_LIMIT;
    for (int position = 1; is_sound && position < table->checksum_position; position++) {
        const char *name = sqlite3_column_name(table->select, position) ?: "";
        const char *type = sqlite3_column_decltype(table->select, position) ?: "";
        int cell = table->cell_at[position] = cell_named(schema, name);
        table->is_text[position] = !strcmp(type, "TEXT");
        table->names_hash += version > 1 ? hash_text(name) : 0;
        is_sound = cell < 0 ? version > 1
                            : table->is_text[position] == (schema->cells[cell].kind == STORED_TEXT);
    }
    return is_sound ? NULL : damage_error("the table %s is not as mobj makes it", schema->name);
}

// Returns whether the row has its checksum.
static bool read_cells(const struct stored_table *table, uint64_t id, union cell *cells) {
    uint64_t words[STORED_FIELDS_LIMIT];
    words[0] = id;
    for (int position = 1; position < table->checksum_position; position++) {
        union cell cell;
        if (table->is_text[position]) {
            cell.text = (const char *)sqlite3_column_text(table->select, position) ?: "";
            words[position] = hash_text(cell.text);
        } else {
            words[position] = cell.number = (uint64_t)sqlite3_column_int64(table->select, position);
        }
        if (table->cell_at[position] >= 0)
            cells[table->cell_at[position]] = cell;
    }
    return sqlite3_column_int64(table->select, table->checksum_position) ==
           row_checksum(words, (size_t)table->checksum_position, table->names_hash);
}

// Turns the file's ids into the catalog's, and a later release's choice into the plainest one.
static struct error *resolve_cells(const struct catalog_source *source, const struct id_maps *maps,
                                   const struct table_schema *schema, union cell *cells) {
    for (size_t i = 0; i < schema->cell_count; i++) {
        const struct value_schema *cell = &schema->cells[i];
        uint64_t *number = &cells[i].number;
        if (cell->kind == STORED_EXPERIMENT)
            *number = source->expid;
        if (cell->kind == STORED_CHOICE && *number >= cell->about)
            *number = 0;
        if (cell->kind != STORED_ID)
            continue;
        if (*number >= maps->of[cell->about].count)
            return damage_error("%s.%s holds %" PRIu64, schema->name, cell->name, *number);
        *number = maps->of[cell->about].items[*number];
    }
    return NULL;
}

static struct error *load_table(struct catalog *catalog, const struct catalog_source *source,
                                enum catalog_table table, struct id_maps *maps) {
    const struct table_schema *schema = &table_schemas[table];
    number_list *ids = &maps->of[table];
    ARRAY_PUSH(ids, 0);
    if (!schema->is_in_every_file &&
        sqlite3_table_column_metadata(source->database, "main", schema->name, NULL, NULL, NULL,
                                      NULL, NULL, NULL) == SQLITE_ERROR)
        return NULL;
    bool shared = source->merge && schema->cells[0].kind != STORED_EXPERIMENT;
    AUTO_FREE char *sql = format_string("SELECT * FROM %s", schema->name);
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    TRY(database_prepare(source->database, sql, &select));
    struct stored_table stored = {schema, select};
    TRY(match_fields(&stored, source->version));
    struct error *error = NULL;
    while (statement_next(select, &error)) {
        if ((uint64_t)sqlite3_column_int64(select, 0) != ids->count)
            return damage_error("%s lacks row %zu", schema->name, ids->count);
        union cell cells[ROW_CELLS_LIMIT] = {0};
        bool is_intact = read_cells(&stored, ids->count, cells);
        TRY(resolve_cells(source, maps, schema, cells));
        if (!is_intact)
            return damage_error("row %zu of %s fails its checksum", ids->count, schema->name);
        ARRAY_PUSH(ids, (shared ? catalog_intern : catalog_add)(catalog, table, cells));
    }
    return error;
}

static struct error *check_requirements(const struct catalog *catalog) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FACTS); id++) {
        const struct fact_row *fact = catalog_fact(catalog, id);
        if (strcmp(fact->name, FACT_REQUIRES) != 0 || schema_knows(fact->text, fact->number))
            continue;
        AUTO_FREE char *name = printable_copy(fact->text);
        return error_new("it cannot be read without '%s' as a later release has it; open it with a "
                         "newer mobj",
                         name);
    }
    return NULL;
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

struct error *catalog_load(struct catalog *catalog, const struct catalog_source *source,
                           struct id_maps *maps) {
    TRY(check_tables_are_plain(source->database));
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++) {
        TRY(load_table(catalog, source, table, maps));
        if (table == TABLE_FACTS)
            TRY(check_requirements(catalog));
    }
    TRY(check_chains(catalog, TABLE_STACKS, offsetof(struct stack_row, caller)));
    TRY(check_chains(catalog, TABLE_FRAMES, offsetof(struct frame_row, inlined_into)));
    TRY(check_chains(catalog, TABLE_TYPES, offsetof(struct type_row, element)));
    TRY(check_metric_words(catalog, source->expid));
    return check_members(catalog);
}

void id_maps_deinit(struct id_maps *maps) {
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++)
        ARRAY_FREE(&maps->of[table]);
}
