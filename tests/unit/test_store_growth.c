// Files as a later release would write them, by docs/format.md.
#include "support/unit.h"

#include "base/map.h"
#include "store/database.h"
#include "store/experiment.h"
#include "store/facts.h"
#include "store/schema.h"
#include "store/writer.h"

#include <inttypes.h>
#include <string.h>

enum {
    LATER = 60, // a column, a kind or any other value that no release has yet
    ROWS = 1000
};

static const char *path;

static struct writer *begin(void) {
    struct writer *writer = NULL;
    path = scratch_path("later.mobj");
    assert_ok(writer_create(&(struct writer_options){path, WRITER_WHOLE, true}, &writer));
    return writer;
}

static void finish(struct writer *writer) {
    assert_ok(writer_finish(writer));
    writer_destroy(writer);
}

static void add(struct writer *writer, uint64_t kind, uint64_t time, enum column column,
                uint64_t value) {
    struct event event = {0};
    event_set(&event, COLUMN_KIND, kind);
    event_set(&event, COLUMN_TSTAMP, time);
    event_set(&event, COLUMN_FLAGS, FLAG_WAIT);
    event_set(&event, column, value);
    assert_ok(writer_add(writer, &event));
}

static PRINTF_LIKE(1, 2) void edit(const char *format, ...) {
    AUTO_FREE char *sql = FORMATTED(format);
    AUTO_DATABASE sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_ok(database_run(database, sql));
}

static struct experiment *open_it(void) {
    struct experiment *experiment = NULL;
    assert_ok(experiment_open(&path, 1, &experiment));
    return experiment;
}

static void read_column(const struct experiment *experiment, enum column column, uint64_t *values,
                        uint8_t *known) {
    CLEANUP(chunk_reader_cleanup) struct chunk_reader *reader = chunk_reader_create(experiment);
    chunk_reader_seek(reader, 0);
    assert_ok(
        chunk_reader_read(reader, column, 0, experiment_chunk(experiment, 0)->rows, values, known));
}

static bool says_it_is_partial(const struct experiment *experiment) {
    return strstr(fact_text(experiment_catalog(experiment), 1, FACT_NOTE) ?: "", "newer mobj");
}

static uint64_t hash_of(const char *text) {
    return hash_bytes(text, strlen(text));
}

TEST(events_of_a_later_kind_are_left_out_and_other_later_values_are_unknown) {
    struct writer *writer = begin();
    for (uint64_t row = 0; row < ROWS; row++)
        add(writer, row % 2 ? LATER : KIND_WAIT, row, COLUMN_WAIT_KIND,
            row % 3 ? WAIT_JOIN : LATER);
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_it();
    assert_int_equal(experiment_chunk(experiment, 0)->rows, ROWS / 2);
    uint64_t times[ROWS], kinds[ROWS], flags[ROWS];
    uint8_t known[ROWS];
    read_column(experiment, COLUMN_TSTAMP, times, NULL);
    read_column(experiment, COLUMN_FLAGS, flags, NULL);
    read_column(experiment, COLUMN_WAIT_KIND, kinds, known);
    for (uint64_t row = 0; row < ROWS / 2; row++) {
        assert_int_equal(times[row], 2 * row);
        assert_int_equal(known[row], times[row] % 3 != 0);
        assert_int_equal(kinds[row], known[row] ? WAIT_JOIN : 0);
        assert_int_equal(flags[row], known[row] ? FLAG_WAIT : 0);
    }
    assert_true(says_it_is_partial(experiment));
}

TEST(a_chunk_of_later_events_alone_is_gone) {
    struct writer *writer = begin();
    add(writer, LATER, 1, COLUMN_PC, 2);
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_it();
    assert_int_equal(experiment_chunk_count(experiment), 0);
}

TEST(a_later_column_is_skipped) {
    struct writer *writer = begin();
    add(writer, KIND_CLOCK, 5, COLUMN_PC, 2);
    finish(writer);
    struct chunk_layout layout = {1};
    layout.columns[COLUMN_KIND].summary = (struct column_summary){1, KIND_CLOCK, KIND_CLOCK};
    layout.columns[COLUMN_PC].summary = (struct column_summary){1, 2, 2};
    layout.columns[COLUMN_VADDR].summary = (struct column_summary){1, 3, 3};
    AUTO_TEXT struct text summary = {0}, hex = {0};
    chunk_layout_encode(&layout, &summary);
    size_t checked = summary.length - 8, entry = (checked - 4) / 3;
    summary.bytes[checked - entry] = LATER;
    memcpy(summary.bytes + checked, &(uint64_t){hash_bytes(summary.bytes, checked)}, 8);
    for (size_t i = 0; i < summary.length; i++)
        text_format(&hex, "%02x", (uint8_t)summary.bytes[i]);
    edit("UPDATE chunks SET summary = x'%s'", text_string(&hex));

    CLEANUP(experiment_cleanup) struct experiment *experiment = open_it();
    assert_int_equal(experiment_column(experiment, COLUMN_PC).max, 2);
    assert_int_equal(experiment_column(experiment, COLUMN_VADDR).known, 0);
    assert_true(says_it_is_partial(experiment));
}

TEST(fields_are_found_by_name_and_later_ones_and_later_tables_are_skipped) {
    finish(begin());
    uint64_t words[] = {1, hash_of("blue"), LATER};
    uint64_t checksum = hash_bytes(words, sizeof words) + hash_of("colour") + hash_of("kind");
    edit(
        "CREATE TABLE later(id INTEGER PRIMARY KEY, checksum INTEGER); DROP TABLE regions;"
        "CREATE TABLE regions(id INTEGER PRIMARY KEY, colour TEXT, kind INTEGER, checksum INTEGER);"
        "INSERT INTO regions VALUES(1, 'blue', %d, %" PRIu64 ")",
        LATER, checksum & INT32_MAX);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_it();
    const struct catalog *catalog = experiment_catalog(experiment);
    assert_int_equal(catalog_last_id(catalog, TABLE_REGIONS), 1);
    assert_int_equal(catalog_region(catalog, 1)->kind, REGION_ANONYMOUS);
    assert_string_equal(catalog_region(catalog, 1)->name, "");
}

static struct error *open_requiring(const char *name, uint64_t value) {
    struct writer *writer = begin();
    catalog_add_fact(writer_catalog(writer), &(struct fact_row){0, FACT_REQUIRES, name, value});
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = NULL;
    return experiment_open(&path, 1, &experiment);
}

TEST(what_is_required_must_be_known) {
    assert_ok(open_requiring("stacks", 0));
    assert_ok(open_requiring("stacks.caller", 0));
    assert_ok(open_requiring("events.kind", KIND_PREEMPTED));
    assert_fails(open_requiring("events.kind", LATER), "newer mobj");
    assert_fails(open_requiring("events.colour", 0), "'events.colour'");
    assert_fails(open_requiring("stacks.colour", 0), "newer mobj");
    assert_fails(open_requiring("stacks_of_plates", 0), "newer mobj");
}

TEST(a_summary_tells_which_kinds_and_flags_there_are) {
    struct writer *writer = begin();
    add(writer, KIND_CLOCK, 1, COLUMN_FLAGS, FLAG_KERNEL);
    add(writer, KIND_PREEMPTED, 2, COLUMN_FLAGS, FLAG_WAIT);
    finish(writer);
    CLEANUP(experiment_cleanup) struct experiment *experiment = open_it();
    for (enum event_kind kind = 0; kind < KIND_COUNT; kind++)
        assert_int_equal(
            summary_may_hold(experiment_column(experiment, COLUMN_KIND), VALUE_BIT(kind)),
            kind == KIND_CLOCK || kind == KIND_PREEMPTED);
    assert_true(summary_may_have_bits(experiment_column(experiment, COLUMN_FLAGS), FLAG_WAIT));
    assert_false(summary_may_have_bits(experiment_column(experiment, COLUMN_FLAGS), FLAG_SPIN));
    assert_false(says_it_is_partial(experiment));
}

TEST(every_wait_is_either_sync_or_idle) {
    assert_int_equal(wait_kinds_with(WAITS_IN_SYNC) ^ wait_kinds_with(WAITS_FOR_WORK),
                     VALUE_BIT(WAIT_KIND_COUNT) - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_of_a_later_kind_are_left_out_and_other_later_values_are_unknown),
        cmocka_unit_test(a_chunk_of_later_events_alone_is_gone),
        cmocka_unit_test(a_later_column_is_skipped),
        cmocka_unit_test(fields_are_found_by_name_and_later_ones_and_later_tables_are_skipped),
        cmocka_unit_test(what_is_required_must_be_known),
        cmocka_unit_test(a_summary_tells_which_kinds_and_flags_there_are),
        cmocka_unit_test(every_wait_is_either_sync_or_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
