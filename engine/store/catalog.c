#include "store/catalog.h"

#include "base/map.h"
#include "store/schema.h"

#include <string.h>

struct rows {
    union cell *cells;
    size_t count, capacity; // with row 0
    uint32_t *index;        // ids of the interned rows, by hash; 0 is a free slot
    size_t index_count, index_capacity;
    number_list replaced;
};

struct catalog {
    struct rows tables[TABLE_COUNT];
    struct map strings; // (hash, how many other strings had it) -> the one copy
};

// One copy of each string lets rows be compared and hashed as plain bytes.
static const char *intern_string(struct catalog *catalog, const char *string) {
    static const char empty[] = "";
    if (!string || !*string)
        return empty;
    uint64_t hash = hash_bytes(string, strlen(string));
    for (uint64_t clash = 0;; clash++) {
        struct map_entry *entry = map_insert(&catalog->strings, hash, clash, NULL);
        if (!entry->pointer)
            entry->pointer = copy_string(string);
        if (strcmp(entry->pointer, string) == 0)
            return entry->pointer;
    }
}

static size_t row_size(enum catalog_table table) {
    return table_schemas[table].cell_count * sizeof(union cell);
}

static union cell *row_at(const struct catalog *catalog, enum catalog_table table, uint64_t id) {
    return catalog->tables[table].cells + id * table_schemas[table].cell_count;
}

static void copy_in(struct catalog *catalog, enum catalog_table table, const void *row,
                    union cell cells[ROW_CELLS_LIMIT]) {
    const struct table_schema *schema = &table_schemas[table];
    memcpy(cells, row, row_size(table));
    for (size_t i = 0; i < schema->cell_count; i++)
        if (schema->cells[i].kind == STORED_TEXT)
            cells[i].text = intern_string(catalog, cells[i].text);
}

static uint64_t append(struct catalog *catalog, enum catalog_table table, const union cell *cells) {
    struct rows *rows = &catalog->tables[table];
    if (rows->count == UINT32_MAX)
        out_of_memory();
    rows->cells = array_grow(rows->cells, &rows->capacity, rows->count + 1, row_size(table));
    memcpy(row_at(catalog, table, rows->count), cells, row_size(table));
    return rows->count++;
}

struct catalog *catalog_create(void) {
    struct catalog *catalog = NEW(struct catalog);
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++)
        catalog_add(catalog, table, (union cell[ROW_CELLS_LIMIT]){0});
    return catalog;
}

void catalog_destroy(struct catalog *catalog) {
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++) {
        free(catalog->tables[table].cells);
        free(catalog->tables[table].index);
        ARRAY_FREE(&catalog->tables[table].replaced);
    }
    for (struct map_entry *entry = NULL; (entry = map_next(&catalog->strings, entry));)
        free(entry->pointer);
    map_deinit(&catalog->strings);
    free(catalog);
}

uint64_t catalog_add(struct catalog *catalog, enum catalog_table table, const void *row) {
    union cell cells[ROW_CELLS_LIMIT];
    copy_in(catalog, table, row, cells);
    return append(catalog, table, cells);
}

// The slot that holds an equal row's id, or the free one where it belongs.
static uint32_t *index_slot(const struct catalog *catalog, enum catalog_table table,
                            const union cell *cells) {
    const struct rows *rows = &catalog->tables[table];
    size_t size = row_size(table);
    for (uint64_t probe = hash_bytes(cells, size);; probe++) {
        uint32_t *slot = &rows->index[probe & (rows->index_capacity - 1)];
        if (!*slot || memcmp(row_at(catalog, table, *slot), cells, size) == 0)
            return slot;
    }
}

static void grow_index(struct catalog *catalog, enum catalog_table table) {
    struct rows *rows = &catalog->tables[table];
    AUTO_FREE uint32_t *old = rows->index;
    size_t old_capacity = rows->index_capacity;
    rows->index_capacity = old_capacity ? 2 * old_capacity : 64;
    rows->index = allocate(rows->index_capacity, sizeof *rows->index);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i])
            *index_slot(catalog, table, row_at(catalog, table, old[i])) = old[i];
}

uint64_t catalog_intern(struct catalog *catalog, enum catalog_table table, const void *row) {
    struct rows *rows = &catalog->tables[table];
    union cell cells[ROW_CELLS_LIMIT];
    copy_in(catalog, table, row, cells);
    if (2 * rows->index_count >= rows->index_capacity)
        grow_index(catalog, table);
    uint32_t *slot = index_slot(catalog, table, cells);
    if (!*slot) {
        *slot = (uint32_t)append(catalog, table, cells);
        rows->index_count++;
    }
    return *slot;
}

void catalog_replace(struct catalog *catalog, enum catalog_table table, uint64_t id,
                     const void *row) {
    if (id == 0 || id > catalog_last_id(catalog, table))
        return;
    union cell cells[ROW_CELLS_LIMIT];
    copy_in(catalog, table, row, cells);
    if (memcmp(row_at(catalog, table, id), cells, row_size(table)) == 0)
        return;
    memcpy(row_at(catalog, table, id), cells, row_size(table));
    number_list *replaced = catalog_replaced(catalog, table);
    if (!replaced->count || replaced->items[replaced->count - 1] != id)
        ARRAY_PUSH(replaced, id);
}

number_list *catalog_replaced(struct catalog *catalog, enum catalog_table table) {
    return &catalog->tables[table].replaced;
}

uint64_t catalog_last_id(const struct catalog *catalog, enum catalog_table table) {
    return catalog->tables[table].count - 1;
}

const void *catalog_row(const struct catalog *catalog, enum catalog_table table, uint64_t id) {
    return row_at(catalog, table, id < catalog->tables[table].count ? id : 0);
}

bool counter_name_is_reserved(const char *name) {
    static const char *const reserved[] = {
        "samples", "stores",    "cpu",     "mem",  "weight", "sync", "idle", "waits", "longest",
        "blocked", "preempted", "threads", "cpus", "events", "cpi",  "name", "keys",  "labels",
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (!strcmp(name, reserved[i]))
            return true;
    return false;
}
