#include "support/unit.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/simd.h"
#include "store/database.h"
#include "store/experiment.h"
#include "store/facts.h"
#include "store/file_pages.h"
#include "store/schema.h"
#include "store/writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct writer *create(const char *path, enum writer_mode mode) {
    struct writer *writer = NULL;
    assert_ok(writer_create(&(struct writer_options){.path = path, .mode = mode, .overwrite = true},
                            &writer));
    return writer;
}

static struct experiment *open_one(const char *path) {
    struct experiment *experiment = NULL;
    assert_ok(experiment_open(&path, 1, &experiment));
    return experiment;
}

static void finish(struct writer *writer) {
    assert_ok(writer_finish(writer));
    writer_destroy(writer);
}

// Every width, shift and share of unknowns, as a function of the row alone.
static struct event event_at(uint64_t row) {
    struct event event = {0};
    uint64_t seed = row;
    event_set(&event, COLUMN_KIND, KIND_CLOCK);
    event_set(&event, COLUMN_TSTAMP, row * MILLISECOND);
    for (enum column column = COLUMN_CPUID; column < COLUMN_COUNT; column++)
        if (column_schemas[column].kind == STORED_NUMBER && (column % 3 || random_below(&seed, 4)))
            event_set(&event, column, (random_next(&seed) >> (column * 5 % 64) << column % 4) + 7);
    return event;
}

static void add_rows(struct writer *writer, uint64_t first, uint64_t end) {
    for (uint64_t row = first; row < end; row++) {
        struct event event = event_at(row);
        assert_ok(writer_add(writer, &event));
    }
}

// Checks that the rows run on from `first`, and returns the one after the last.
static uint64_t check_rows(const struct experiment *experiment, uint64_t first) {
    static uint64_t values[COLUMN_COUNT][CHUNK_ROWS_LIMIT];
    static uint8_t known[COLUMN_COUNT][CHUNK_ROWS_LIMIT];
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(experiment);
    for (size_t chunk = 0; chunk < experiment_chunk_count(experiment); chunk++) {
        size_t rows = experiment_chunk(experiment, chunk)->rows;
        chunk_reader_seek(reader, chunk);
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            assert_ok(chunk_reader_read(reader, column, 0, rows, values[column], known[column]));
        for (size_t row = 0; row < rows; row++) {
            struct event event = event_at(first++);
            for (enum column column = 0; column < COLUMN_COUNT; column++) {
                assert_int_equal(known[column][row], event_has(&event, column));
                assert_int_equal(values[column][row], event_get(&event, column, 0));
            }
        }
    }
    return first;
}

TEST(every_row_struct_matches_its_schema) {
    for (enum catalog_table table = 0; table < TABLE_COUNT; table++) {
        const struct table_schema *schema = &table_schemas[table];
        assert_non_null(schema->cells[schema->cell_count - 1].name);
        assert_null(schema->cells[schema->cell_count].name);
    }
}

TEST(events_come_back_and_the_file_is_private) {
    const char *path = scratch_path("odd ?#% name.mobj");
    struct writer *writer = create(path, WRITER_WHOLE);
    add_rows(writer, 0, CHUNK_ROWS_LIMIT + 9);
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_one(path);
    for (size_t i = 0; i < 3; i++) {
        simd_limit((const char *[]){"portable", "avx2", ""}[i]);
        assert_int_equal(check_rows(experiment, 0), CHUNK_ROWS_LIMIT + 9);
    }
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(a_reader_keeps_its_view_while_small_chunks_are_merged) {
    const char *path = scratch_path("live.mobj");
    struct writer *writer = create(path, WRITER_LIVE);
    for (uint64_t row = 0; row < 300; row += 100) {
        add_rows(writer, row, row + 100);
        assert_ok(writer_commit(writer));
    }
    add_rows(writer, 300, 350);
    CLEANUP(experiment_cleanup) struct experiment *early = open_one(path);
    finish(writer);
    assert_int_equal(check_rows(early, 0), 300);
    assert_int_equal(fact_number(experiment_catalog(early), 1, FACT_COMPLETE, 0), 0);
    CLEANUP(experiment_cleanup) struct experiment *late = open_one(path);
    assert_int_equal(check_rows(late, 0), 350);
    assert_int_equal(experiment_chunk_count(late), 1);
    assert_int_equal(access(scratch_path("live.mobj-wal"), F_OK), -1);
}

TEST(a_flight_recorder_keeps_its_window_and_little_more) {
    const char *path = scratch_path("flight.mobj");
    struct writer *writer = create(path, WRITER_LIVE);
    for (uint64_t row = 0; row < 20000; row += 250) {
        add_rows(writer, row, row + 250);
        if (row >= 2000)
            assert_ok(writer_forget_before(writer, (row + 250 - 2000) * MILLISECOND));
        assert_ok(writer_commit(writer));
    }
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_one(path);
    uint64_t first = experiment_column(experiment, COLUMN_TSTAMP).min / MILLISECOND;
    assert_in_range(first, 17000, 18000);
    assert_int_equal(check_rows(experiment, first), 20000);
}

TEST(an_interval_is_cut_at_multiples_of_100_ms) {
    const char *path = scratch_path("slices.mobj");
    struct writer *writer = create(path, WRITER_WHOLE);
    struct event event = {0};
    event_set(&event, COLUMN_KIND, KIND_BLOCKED);
    event_set(&event, COLUMN_TSTAMP, 70 * MILLISECOND);
    assert_ok(writer_add_interval(writer, &event, 70 * MILLISECOND, 210 * MILLISECOND));
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_one(path);
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(experiment);
    chunk_reader_seek(reader, 0);
    uint64_t lengths[3], waited[3];
    assert_ok(chunk_reader_read(reader, COLUMN_EVT_TIME, 0, 3, lengths, NULL));
    assert_ok(chunk_reader_read(reader, COLUMN_WAIT_TIME, 0, 3, waited, NULL));
    assert_memory_equal(lengths, ((uint64_t[]){30000000, 100000000, 10000000}), sizeof lengths);
    assert_memory_equal(waited, ((uint64_t[]){30000000, 130000000, 140000000}), sizeof waited);
}

static const char *write_named(const char *name, const char *first_function) {
    struct writer *writer = create(scratch_path(name), WRITER_WHOLE);
    struct catalog *catalog = writer_catalog(writer);
    catalog_intern_function(catalog, &(struct function_row){.name = first_function});
    catalog_intern_function(catalog, &(struct function_row){.name = "main"});
    struct event event = event_at(0);
    event_set(&event, COLUMN_THREAD, catalog_add_thread(catalog, &(struct thread_row){.tid = 7}));
    assert_ok(writer_add(writer, &event));
    finish(writer);
    return scratch_path(name);
}

TEST(files_share_names_but_not_threads) {
    const char *paths[] = {write_named("a.mobj", "a"), write_named("b.mobj", "b")};
    CLEANUP(experiment_cleanup) struct experiment *experiment = NULL;
    assert_ok(experiment_open(paths, 2, &experiment));
    const struct catalog *catalog = experiment_catalog(experiment);
    assert_int_equal(catalog_last_id(catalog, TABLE_FUNCTIONS), 3);
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(experiment);
    chunk_reader_seek(reader, 1);
    uint64_t thread;
    assert_ok(chunk_reader_read(reader, COLUMN_THREAD, 0, 1, &thread, NULL));
    assert_int_equal(catalog_thread(catalog, thread)->experiment, 2);
}

TEST(a_recording_that_never_starts_puts_the_old_file_back) {
    const char *path = write_named("kept.mobj", "old");
    struct writer *writer = NULL;
    assert_fails(writer_create(&(struct writer_options){.path = path}, &writer), "--force");
    writer = create(path, WRITER_LIVE);
    writer_discard(writer);
    writer_destroy(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_one(path);
    assert_string_equal(catalog_function(experiment_catalog(experiment), 1)->name, "old");
}

static struct error *read_after(const char *sql) {
    const char *path = scratch_path("damaged.mobj");
    struct writer *writer = create(path, WRITER_WHOLE);
    add_rows(writer, 0, 10);
    finish(writer);
    AUTO_DATABASE sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_ok(database_run(database, sql));
    CLEANUP(experiment_cleanup) struct experiment *experiment = NULL;
    TRY(experiment_open(&path, 1, &experiment));
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(experiment);
    chunk_reader_seek(reader, 0);
    uint64_t values[10];
    return chunk_reader_read(reader, COLUMN_TSTAMP, 0, 10, values, NULL);
}

TEST(damage_is_an_error) {
    assert_ok(read_after("SELECT 1"));
    assert_fails(read_after("UPDATE event_columns SET bytes = zeroblob(length(bytes))"),
                 "checksum");
    assert_fails(read_after("UPDATE chunks SET summary = substr(summary, 2)"), "checksum");
    assert_fails(read_after("UPDATE chunks SET summary = NULL"), "checksum");
    assert_fails(read_after("DELETE FROM event_columns"), "damaged");
    assert_fails(read_after("INSERT INTO stacks VALUES(1, 1, 0, 0)"), "stacks.caller");
    assert_fails(read_after("UPDATE facts SET name = 'other'"), "facts fails its checksum");
    assert_fails(read_after("DROP TABLE lines; CREATE VIEW lines AS SELECT 1 source, 1 number"),
                 "damaged");
    assert_fails(read_after("PRAGMA user_version = 3"), "newer mobj");
    assert_fails(read_after("ALTER TABLE facts RENAME number TO later"), "checksum");
    assert_fails(read_after("ALTER TABLE facts DROP number"), "checksum");
    assert_fails(read_after("DROP TABLE caches"), "damaged");
    assert_fails(read_after("PRAGMA application_id = 5"), "not a mobj experiment");
}

// Rows of many sizes. Some fill the holes that others left, so their pages are out of order.
static const char *write_scattered_columns(int page_size) {
    const char *path = scratch_path("pages.mobj");
    finish(create(path, WRITER_WHOLE));
    AUTO_DATABASE sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    AUTO_FREE char *sql = format_string(
        "PRAGMA synchronous = OFF; PRAGMA page_size = %d; VACUUM;"
        "WITH ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 400)"
        " INSERT INTO event_columns SELECT id * id, randomblob(1 + id * id * 7 %% 20000) FROM ids;"
        "DELETE FROM event_columns WHERE id %% 3 = 0;"
        "INSERT INTO event_columns SELECT id + 1, randomblob(id * 3) FROM event_columns WHERE id "
        "%% 97 = 1",
        page_size);
    assert_ok(database_run(database, sql));
    return path;
}

// Returns how many rows were read differently past SQLite, or not at all.
static size_t compare_direct_reads(const char *path, void (*harm)(const char *path)) {
    AUTO_DATABASE sqlite3 *database = NULL;
    assert_ok(database_open_experiment(path, &database));
    struct stat identity;
    assert_int_equal(stat(path, &identity), 0);
    CLEANUP(file_pages_cleanup)
    struct file_pages *pages = file_pages_open(path, &identity, database);
    assert_non_null(pages);
    AUTO_STATEMENT sqlite3_stmt *select = NULL;
    assert_ok(database_prepare(database, "SELECT id, bytes FROM event_columns", &select));
    AUTO_ARRAY number_list rows = {0};
    while (sqlite3_step(select) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(select, 1);
        ARRAY_PUSH(&rows, sqlite3_column_int64(select, 0));
        ARRAY_PUSH(&rows, sqlite3_column_bytes(select, 1));
        ARRAY_PUSH(&rows, hash_bytes(bytes, sqlite3_column_bytes(select, 1)));
    }
    assert_true(rows.count > 600);
    if (harm)
        harm(path);
    CLEANUP(page_path_deinit) struct page_path way = {0};
    size_t failures = 0;
    for (size_t i = 0; i < rows.count; i += 3) {
        size_t size = rows.items[i + 1];
        AUTO_FREE uint8_t *bytes = allocate(size, 1);
        failures += !file_pages_read(pages, &way, (int64_t)rows.items[i], bytes, size) ||
                    hash_bytes(bytes, size) != rows.items[i + 2];
    }
    assert_false(file_pages_read(pages, &way, 3, (uint8_t[1]){0}, 1));
    return failures;
}

static void cut_short(const char *path) {
    assert_int_equal(truncate(path, 1000001), 0);
}

// Each page starts with its kind, its links and the places of its cells.
static void garble_pages(const char *path) {
    AUTO_CLOSE int file = open(path, O_WRONLY);
    static uint64_t seed;
    for (off_t at = lseek(file, 0, SEEK_END) - 512; at > 0; at -= 512)
        if (!random_below(&seed, 8))
            assert_int_equal(pwrite(file, &(uint64_t){random_next(&seed)}, 1,
                                    at + (off_t)random_below(&seed, 1 + random_below(&seed, 512))),
                             1);
}

TEST(columns_are_read_past_sqlite_whatever_their_pages) {
    for (int page_size = 512; page_size <= 65536; page_size *= page_size == 512 ? 32 : 4)
        assert_int_equal(compare_direct_reads(write_scattered_columns(page_size), NULL), 0);
    assert_true(compare_direct_reads(write_scattered_columns(16384), cut_short) > 0);
    for (int round = 0; round < 5; round++)
        assert_true(compare_direct_reads(write_scattered_columns(512), garble_pages) > 0);
}

TEST(a_file_that_is_cut_short_while_open_is_an_error) {
    const char *path = scratch_path("cut.mobj");
    struct writer *writer = create(path, WRITER_WHOLE);
    add_rows(writer, 0, CHUNK_ROWS_LIMIT);
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_one(path);
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(experiment);
    cut_short(path);
    chunk_reader_seek(reader, 0);
    assert_fails(chunk_reader_read(reader, COLUMN_WAIT_TIME, 0, 1, &(uint64_t){0}, NULL),
                 "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_struct_matches_its_schema),
        cmocka_unit_test(events_come_back_and_the_file_is_private),
        cmocka_unit_test(a_reader_keeps_its_view_while_small_chunks_are_merged),
        cmocka_unit_test(a_flight_recorder_keeps_its_window_and_little_more),
        cmocka_unit_test(an_interval_is_cut_at_multiples_of_100_ms),
        cmocka_unit_test(files_share_names_but_not_threads),
        cmocka_unit_test(a_recording_that_never_starts_puts_the_old_file_back),
        cmocka_unit_test(damage_is_an_error),
        cmocka_unit_test(columns_are_read_past_sqlite_whatever_their_pages),
        cmocka_unit_test(a_file_that_is_cut_short_while_open_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
