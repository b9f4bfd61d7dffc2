// The heat map against a plain count of the same made-up samples.
#include "support/unit.h"

#include "store/facts.h"
#include "store/writer.h"
#include "views/heatmap.h"

enum {
    SAMPLES = 140000, // more than two chunks
    TABLE_START = 0x404000,
};

static uint64_t addresses[SAMPLES]; // the sample at time i weighs 1 + i % 7
static struct analysis *analysis;

static uint64_t random_address(size_t time, uint64_t *seed) {
    // Each chunk sees other places, so that workers end with rows of different sizes.
    if (time < SAMPLES / 2)
        return TABLE_START + 8 * random_below(seed, 6);
    if (random_below(seed, 2))
        return UINT64_MAX - 1 - random_below(seed, 4096);
    return 0x7f0000000000 + random_below(seed, 1 << 24);
}

static int make_experiment(void **state) {
    (void)state;
    const char *path = scratch_path("heat.mobj");
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    assert_ok(writer_create(&(struct writer_options){path, WRITER_WHOLE}, &writer));
    struct catalog *catalog = writer_catalog(writer);
    fact_set_text(catalog, FACT_MEM_UNIT, "cycles");
    uint64_t variable = catalog_add_variable(catalog, &(struct variable_row){.name = "table"});
    uint64_t space = catalog_add_space(catalog, &(struct space_row){0});
    catalog_add_block(catalog,
                      &(struct block_row){
                          .space = space, .start = TABLE_START, .size = 48, .variable = variable});
    uint64_t seed = 4;
    for (size_t time = 0; time < SAMPLES; time++) {
        struct event event = {0};
        event_set(&event, COLUMN_KIND, KIND_MEMORY);
        event_set(&event, COLUMN_TSTAMP, time);
        event_set(&event, COLUMN_WEIGHT, 1 + time % 7);
        event_set(&event, COLUMN_VADDR, addresses[time] = random_address(time, &seed));
        assert_ok(writer_add(writer, &event));
    }
    assert_ok(writer_finish(writer));
    struct analysis_options options = {
        .paths = &path, .path_count = 1, .skip_startup_files = true, .threads = 3};
    assert_ok(analysis_open(&options, &analysis));
    return 0;
}

static int close_experiment(void **state) {
    (void)state;
    analysis_destroy(analysis);
    return 0;
}

static int against_row(const void *start, const void *row) {
    return THREE_WAY(*(const uint64_t *)start, ((const struct heatmap_row *)row)->start);
}

// Takes each sample back out of its cell, which must leave nothing.
static void expect_cells(const struct heatmap_request *request, struct heatmap *heatmap) {
    for (uint64_t time = heatmap->range.from; time < heatmap->range.to; time++) {
        if (addresses[time] < request->low || addresses[time] > request->high)
            continue;
        uint64_t start = addresses[time] >> heatmap->shift << heatmap->shift;
        struct heatmap_row *row =
            bsearch(&start, heatmap->rows, heatmap->row_count, sizeof *row, against_row);
        assert_non_null(row);
        assert_true(row->lowest <= addresses[time] && addresses[time] <= row->highest);
        row->cells[(time - heatmap->range.from) / heatmap->column_width] -= 1 + time % 7;
        row->total -= 1 + time % 7;
    }
    for (size_t row = 0; row < heatmap->row_count; row++) {
        assert_int_equal(heatmap->rows[row].total, 0);
        for (size_t column = 0; column < heatmap->column_count; column++)
            assert_int_equal(heatmap->rows[row].cells[column], 0);
    }
}

static size_t rows_at_half_the_size(const struct heatmap *heatmap) {
    size_t count = heatmap->row_count;
    for (size_t row = 0; row < heatmap->row_count; row++)
        count += (heatmap->rows[row].lowest ^ heatmap->rows[row].highest) >> (heatmap->shift - 1);
    return count;
}

TEST(cells_hold_every_sample_at_the_finest_size_that_fits) {
    uint64_t seed = 12;
    for (int round = 0; round < 24; round++) {
        struct heatmap_request request = {
            .metric = "mem",
            .low = round % 3 ? 0 : 0x7f0000000000 + random_below(&seed, 1 << 24),
            .high = round % 4 ? UINT64_MAX : 0x7f0001000000,
            .rows = 2 + random_below(&seed, round % 2 ? 8 : HEATMAP_ROWS_LIMIT - 1),
            .columns = 1 + random_below(&seed, 100),
        };
        if (round % 5 > 1) {
            request.range.from = random_below(&seed, SAMPLES - 1);
            request.range.to = SAMPLES - random_below(&seed, SAMPLES - request.range.from);
        }
        AUTO_HEATMAP struct heatmap heatmap = {0};
        assert_ok(heatmap_run(analysis, &request, &heatmap));
        assert_true(heatmap.row_count <= request.rows && heatmap.column_count <= request.columns);
        assert_true(!heatmap.shift || rows_at_half_the_size(&heatmap) > request.rows);
        expect_cells(&request, &heatmap);
    }
}

TEST(a_line_opens_into_named_bytes) {
    struct heatmap_request request = {.filter = "VADDR >> 6 == 0x10100",
                                      .metric = "samples",
                                      .high = UINT64_MAX,
                                      .rows = 64,
                                      .columns = 4};
    AUTO_HEATMAP struct heatmap heatmap = {0};
    assert_ok(heatmap_run(analysis, &request, &heatmap));
    assert_int_equal(heatmap.shift, 0);
    assert_int_equal(heatmap.row_count, 6);
    assert_string_equal(heatmap.rows[0].label, "table");
    assert_string_equal(heatmap.rows[5].label, "table+0x28");
}

TEST(wrong_requests_are_refused) {
    struct heatmap heatmap;
    struct heatmap_request request = {.metric = "threads", .high = 9, .rows = 1, .columns = 1};
    assert_fails(heatmap_run(analysis, &request, &heatmap), "rows");
    request.rows = 2;
    assert_fails(heatmap_run(analysis, &request, &heatmap), "threads");
    request.low = 10;
    assert_fails(heatmap_run(analysis, &request, &heatmap), "end after");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_hold_every_sample_at_the_finest_size_that_fits),
        cmocka_unit_test(a_line_opens_into_named_bytes),
        cmocka_unit_test(wrong_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, make_experiment, close_experiment);
}
