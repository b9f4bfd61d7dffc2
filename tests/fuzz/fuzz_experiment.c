// An experiment from a stranger. Random bytes would stop at the first checksum, so the input is a
// script instead: it writes catalog rows and events with any values, forges a chunk, all under
// good checksums, and then overwrites bytes of the file. Every kind of question is put to it.
#include "base/cursor.h"
#include "base/map.h"
#include "diagnose/diagnose.h"
#include "query/query.h"
#include "store/chunk.h"
#include "store/database.h"
#include "store/facts.h"
#include "store/planes.h"
#include "store/schema.h"
#include "store/writer.h"
#include "support/unit.h"
#include "views/calls.h"
#include "views/code.h"
#include "views/heatmap.h"
#include "views/layout.h"
#include "views/source.h"
#include "views/timeline.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    PAGE = 16384
};
enum step {
    STEP_EVENT = TABLE_COUNT,
    STEP_COMMIT = STEP_EVENT + 6,
    STEP_END,
    STEP_COUNT
};

// Mostly small, but any number can be had.
static uint64_t any_number(struct cursor *script) {
    uint8_t byte = cursor_u8(script);
    return byte < 0xe0   ? byte
           : byte < 0xe8 ? UINT64_MAX - (byte & 7)
           : byte < 0xf8 ? UINT64_C(1) << (4 * (byte & 15) + 3)
                         : cursor_u64(script);
}

// Valid but for the byte 0xff, so that most scripts get past the loader.
static uint64_t value_for(struct cursor *script, const struct catalog *catalog,
                          const struct value_schema *schema) {
    if (schema->kind != STORED_ID && schema->kind != STORED_CHOICE)
        return any_number(script);
    uint8_t byte = cursor_u8(script);
    uint64_t bound =
        schema->kind == STORED_ID ? catalog_last_id(catalog, schema->about) + 1 : schema->about;
    return byte == 0xff ? any_number(script) : bound - 1 - byte % bound;
}

static void add_row(struct cursor *script, struct catalog *catalog, enum catalog_table table) {
    static const char *const texts[] = {"a",
                                        "",
                                        "b",
                                        "ns",
                                        "cycles",
                                        "x86_64",
                                        "\xff\033<b>%s",
                                        FACT_MEM_UNIT,
                                        FACT_SYNC,
                                        FACT_STATES,
                                        FACT_NOTE,
                                        FACT_ARCHITECTURE,
                                        FACT_DURATION,
                                        FACT_START,
                                        FACT_KEPT_FROM,
                                        FACT_REQUIRES,
                                        "events.kind",
                                        "pthread_mutex_t"};
    union cell cells[ROW_CELLS_LIMIT] = {0};
    for (size_t i = 0; i < table_schemas[table].cell_count; i++)
        if (table_schemas[table].cells[i].kind == STORED_TEXT)
            cells[i].text = texts[cursor_u8(script) % COUNT_OF(texts)];
        else if (table_schemas[table].cells[i].kind != STORED_EXPERIMENT)
            cells[i].number = value_for(script, catalog, &table_schemas[table].cells[i]);
    catalog_add(catalog, table, cells);
}

static void add_event(struct cursor *script, struct writer *writer) {
    struct event event = {0};
    uint64_t known = ~cursor_u64(script) | COLUMN_BIT(COLUMN_KIND);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (known >> column & 1)
            event_set(&event, column,
                      value_for(script, writer_catalog(writer), &column_schemas[column]));
    assert_ok(writer_add(writer, &event));
}

static void write_experiment(struct cursor *script, const char *path) {
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    assert_ok(writer_create(&(struct writer_options){path, WRITER_WHOLE, true}, &writer));
    for (unsigned step; cursor_left(script) && (step = cursor_u8(script) % STEP_COUNT) != STEP_END;)
        if (step < STEP_EVENT)
            add_row(script, writer_catalog(writer), step);
        else if (step < STEP_COMMIT)
            add_event(script, writer);
        else
            assert_ok(writer_forget_before(writer, 1)); // for the chunk that it may seal
    fact_set_text(writer_catalog(writer), FACT_MEM_UNIT, "ns");
    fact_set_text(writer_catalog(writer), FACT_SYNC, "agent");
    assert_ok(writer_finish(writer));
}

static void put_blob(sqlite3 *database, const char *sql, int64_t id, const void *bytes,
                     size_t size) {
    sqlite3_stmt *statement = NULL;
    assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &statement, NULL), SQLITE_OK);
    sqlite3_bind_int64(statement, 1, id);
    sqlite3_bind_blob(statement, 2, bytes, (int)size, SQLITE_STATIC);
    assert_int_equal(sqlite3_step(statement), SQLITE_DONE);
    sqlite3_finalize(statement);
}

static bool read_first_chunk(sqlite3 *database, int64_t *id, struct chunk_layout *layout) {
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, "SELECT id, summary FROM chunks", -1, &row, NULL);
    bool found = sqlite3_step(row) == SQLITE_ROW;
    if (found) {
        *id = sqlite3_column_int64(row, 0);
        const void *summary = sqlite3_column_blob(row, 1);
        assert_ok(
            chunk_layout_decode(summary, sqlite3_column_bytes(row, 1), FORMAT_VERSION, layout));
    }
    sqlite3_finalize(row);
    return found;
}

// Gives one column a summary and bytes that need not agree.
static void forge_column(struct cursor *script, const char *path) {
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    sqlite3_exec(database, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    int64_t id = 0;
    struct chunk_layout layout;
    if (read_first_chunk(database, &id, &layout)) {
        enum column column = cursor_u8(script) % COLUMN_COUNT;
        struct column_layout *forged = &layout.columns[column];
        forged->shift = cursor_u8(script) % 64;
        forged->summary.known = (uint32_t)any_number(script);
        forged->summary.min = any_number(script);
        forged->summary.max = any_number(script);
        forged->summary.absent = any_number(script);
        size_t size = column_size(forged, layout.rows);
        AUTO_FREE uint8_t *bytes = reallocate(NULL, size + 1, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = cursor_u8(script);
        forged->checksum = hash_bytes(bytes, size);
        put_blob(database, "REPLACE INTO event_columns VALUES (?1, ?2)", id * COLUMN_SLOTS + column,
                 bytes, size);
        AUTO_TEXT struct text summary = {0};
        chunk_layout_encode(&layout, &summary);
        put_blob(database, "UPDATE chunks SET summary = ?2 WHERE id = ?1", id, summary.bytes,
                 summary.length);
    }
    sqlite3_close(database);
}

// As an earlier or a later release would have it, or as none would.
static void reshape_table(struct cursor *script, const char *path) {
    const struct table_schema *table = &table_schemas[cursor_u8(script) % TABLE_COUNT];
    const char *field = table->cells[cursor_u8(script) % table->cell_count].name;
    unsigned change = cursor_u8(script) % 4;
    AUTO_FREE char *sql =
        change == 0   ? format_string("ALTER TABLE %s DROP \"%s\"", table->name, field)
        : change == 1 ? format_string("ALTER TABLE %s RENAME \"%s\" TO later", table->name, field)
        : change == 2 ? format_string("ALTER TABLE %s ADD later TEXT", table->name)
                      : format_string("DROP TABLE %s; PRAGMA user_version = %d", table->name,
                                      cursor_u8(script) % 4);
    AUTO_DATABASE sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    sqlite3_exec(database, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    sqlite3_exec(database, sql, NULL, NULL, NULL);
}

// SQLite fills a page from both ends, so offsets count from either.
static void overwrite_bytes(struct cursor *script, const char *path) {
    AUTO_CLOSE int file = open(path, O_WRONLY);
    off_t pages = lseek(file, 0, SEEK_END) / PAGE;
    while (cursor_left(script) >= 4) {
        off_t page = cursor_u8(script) % pages, offset = (int16_t)cursor_u16(script) >> 4;
        uint8_t byte = cursor_u8(script);
        if (pwrite(file, &byte, 1, page * PAGE + (offset + PAGE) % PAGE) != 1)
            abort();
    }
}

static void ask_for_tables(struct analysis *analysis, unsigned choice) {
    static const struct query queries[] = {
        {.by = {"VA_Line", "Thread"}, .by_count = 2},
        {.by = {"Vaddr", "Field", "Type"},
         .by_count = 3,
         .metrics = "mem,threads,cpus,stores,weight"},
        {.by = {"Function"}, .by_count = 1, .metrics = "cpu,i.cpu,i.sync,mem/samples"},
        {.by = {"SourceLine", "Instruction", "LoadObject"},
         .by_count = 3,
         .filter = "FNAME(\"a\") SOME IN STACK"},
        {.by = {"Lock", "WaitKind"}, .by_count = 2},
        {.by = {"Seconds"}, .by_count = 1},
        {.by = {"DataObject", "AllocSite", "Region", "Process"}, .by_count = 4, .sort = "name"},
        {.by = {"Core", "Access", "Level", "Origin", "BACKING", "BACKING_ADDR", "Vpage_4K", "PC"},
         .by_count = 8},
        {.by = {"L1_Set", "Paddr"}, .by_count = 2},
    };
    for (unsigned i = 0; i < 3; i++) {
        struct query query = queries[(choice + i) % COUNT_OF(queries)];
        query.limit = 20;
        AUTO_TABLE struct table table = {0};
        error_destroy(query_run(analysis, &query, &table));
    }
}

static void ask_for_views(struct analysis *analysis, unsigned choice) {
    const struct query query = {0};
    CLEANUP(callers_deinit) struct callers callers = {0};
    CLEANUP(calltree_deinit) struct calltree tree = {0};
    CLEANUP(listing_deinit) struct listing listing = {0};
    CLEANUP(layout_deinit) struct layout layout = {0};
    AUTO_TIMELINE struct timeline timeline = {0};
    AUTO_HEATMAP struct heatmap heatmap = {0};
    AUTO_DIAGNOSIS struct diagnosis diagnosis = {0};
    switch (choice % 10) {
    case 0:
        error_destroy(callers_init(&callers, analysis, &query, "a"));
        break;
    case 1:
        error_destroy(calltree_init(&tree, analysis, &query, 3));
        break;
    case 2:
        error_destroy(source_listing_init(&listing, analysis, &query, "a"));
        break;
    case 3:
        error_destroy(code_listing_init(&listing, analysis, &query, "a"));
        break;
    case 4:
        error_destroy(layout_init(&layout, analysis, &query, "a"));
        break;
    case 5:
        error_destroy(timeline_run(analysis, &(struct timeline_request){.bins = 40}, &timeline));
        break;
    case 6:
        error_destroy(
            heatmap_run(analysis,
                        &(struct heatmap_request){
                            .metric = "samples", .high = UINT64_MAX, .rows = 16, .columns = 16},
                        &heatmap));
        break;
    default:
        error_destroy(diagnose(analysis, &(struct diagnose_request){0}, &diagnosis));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *paths[2];
    paths[0] = paths[1] = paths[0] ?: scratch_path("fuzz.mobj");
    struct cursor script = cursor_over(data, size);
    uint8_t choice = cursor_u8(&script);
    write_experiment(&script, paths[0]);
    if (choice % 3 == 0 && cursor_left(&script))
        forge_column(&script, paths[0]);
    if (choice % 7 == 1)
        reshape_table(&script, paths[0]);
    overwrite_bytes(&script, paths[0]);
    struct analysis_options options = {paths, 1 + (choice >= 200), .skip_startup_files = true,
                                       .threads = 1};
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    CLEANUP(error_cleanup) struct error *error = analysis_open(&options, &analysis);
    if (!error) {
        ask_for_tables(analysis, choice);
        ask_for_views(analysis, choice);
    }
    return 0;
}
