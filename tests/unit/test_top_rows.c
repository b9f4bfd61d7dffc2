// The first rows of a table with very many groups, found through a sieve, against those of a table
// that is too long for one.
#include "support/made_up_experiment.h"
#include "support/unit.h"

enum {
    CHUNKS = 18,
    HOT_KEYS = 200,
    COLD_KEYS = 1 << 21,
    UNGATED_ROWS = 2500,
    TOO_LITTLE_FOR_ALL_GROUPS = 24 << 20,
};

static uint64_t skewed(uint64_t *seed, uint64_t bound) {
    return random_below(seed, 1 + random_below(seed, bound));
}

// VADDR has the same hot keys throughout. Most of PADDR's are idle in the chunk that is previewed,
// and one fills whole batches. PC has a few hot keys, and a great tie behind them.
static struct event event_at(uint64_t index, uint64_t *seed) {
    uint64_t chunk = index / CHUNK_ROWS_LIMIT, cold = HOT_KEYS * CHUNKS + skewed(seed, COLD_KEYS);
    uint64_t hot = skewed(seed, HOT_KEYS);
    bool is_hot = !random_below(seed, 4), is_burst = chunk == 3 && index % CHUNK_ROWS_LIMIT < 5000;
    struct event event = {0};
    event_set(&event, COLUMN_KIND, KIND_CLOCK);
    event_set(&event, COLUMN_THREAD, 1);
    event_set(&event, COLUMN_SPACE, 1);
    event_set(&event, COLUMN_TSTAMP, index);
    event_set(&event, COLUMN_CPUID, random_below(seed, 1 + hot % 40));
    event_set(&event, COLUMN_PERIOD, 1 + random_below(seed, 9));
    event_set(&event, COLUMN_ACCESS, random_below(seed, 50) ? ACCESS_LOAD : ACCESS_STORE);
    event_set(&event, COLUMN_PC, is_hot ? hot % 12 : 12 + index);
    event_set(&event, COLUMN_PADDR, is_burst ? COLD_KEYS : is_hot ? hot + HOT_KEYS * chunk : cold);
    if (random_below(seed, 1000))
        event_set(&event, COLUMN_VADDR, is_hot ? 4099 * hot : cold);
    return event;
}

static int write_events(void **state) {
    (void)state;
    struct writer *writer = begin_experiment("many.mobj");
    uint64_t seed = 1;
    for (uint64_t index = 0; index < (uint64_t)CHUNKS * CHUNK_ROWS_LIMIT; index++) {
        struct event event = event_at(index, &seed);
        assert_ok(writer_add(writer, &event));
    }
    end_experiment(writer);
    return 0;
}

static struct error *ask(struct query query, unsigned threads, uint64_t memory,
                         struct table *table) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    const char *path = scratch_path("many.mobj");
    TRY(analysis_open(&(struct analysis_options){&path, 1, .skip_startup_files = true,
                                                 .threads = threads, .memory_limit = memory},
                      &analysis));
    return query_run(analysis, &query, table);
}

// In memory that could not hold all groups, an answer shows that the sieve was used.
static void check(struct query query, unsigned threads, uint64_t memory) {
    AUTO_TABLE struct table first = {0}, longer = {0};
    struct query ungated = query;
    ungated.offset = 0;
    ungated.limit = UNGATED_ROWS;
    assert_ok(ask(query, threads, memory, &first));
    assert_ok(ask(ungated, threads, 0, &longer));
    assert_int_equal(first.groups, longer.groups);
    assert_int_equal(first.row_count, query.limit);
    for (size_t i = 0; i < first.metric_count; i++)
        assert_int_equal(first.metrics[i].total.count, longer.metrics[i].total.count);
    for (size_t row = 0; row < first.row_count; row++) {
        const struct table_row *wanted = &longer.rows[query.offset + row];
        for (size_t i = 0; i < first.object_count; i++)
            assert_string_equal(table_key_text(&first, row, i).text,
                                table_key_text(&longer, query.offset + row, i).text);
        assert_memory_equal(first.rows[row].values, wanted->values,
                            first.metric_count * sizeof *wanted->values);
    }
}

TEST(steady_leaders_need_little_memory) {
    AUTO_TABLE struct table table = {0};
    assert_fails(
        ask(QUERY(BY("Vaddr"), .limit = UNGATED_ROWS), 2, TOO_LITTLE_FOR_ALL_GROUPS, &table),
        "choose a coarser object");
    check(QUERY(BY("Vaddr"), .limit = 20), 2, TOO_LITTLE_FOR_ALL_GROUPS);
    check(QUERY(BY("Vaddr"), .metrics = "cpus,stores,mem,mem/samples", .sort = "mem", .offset = 90,
                .limit = 100, .filter = "CPUID != 7"),
          1, TOO_LITTLE_FOR_ALL_GROUPS);
    check(QUERY(BY("Vaddr", "IS_STORE"), .limit = 1), 5, TOO_LITTLE_FOR_ALL_GROUPS);
}

TEST(leaders_that_the_preview_misses_are_found) {
    check(QUERY(BY("Paddr"), .limit = 1), 2, TOO_LITTLE_FOR_ALL_GROUPS);
    check(QUERY(BY("Paddr"), .limit = 50), 3, TOO_LITTLE_FOR_ALL_GROUPS);
}

TEST(ties_go_by_key) {
    check(QUERY(BY("PC"), .metrics = "samples", .limit = 12), 2, TOO_LITTLE_FOR_ALL_GROUPS);
    check(QUERY(BY("PC"), .metrics = "samples", .limit = 40), 2, 0);
    // Key 6 is alone in a closed cell, and has as many samples as the preview's leader.
    check(QUERY(BY("TSTAMP < 1<<20 ? 6 : TSTAMP % 2 ? 1<<40 : TSTAMP"), .metrics = "samples",
                .filter = "TSTAMP < 1<<20 ? TSTAMP % 32 == 0 : TSTAMP>>16 == 16", .limit = 1),
          2, 0);
}

TEST(other_orders_are_not_gated) {
    check(QUERY(BY("Vaddr"), .reverse = true, .limit = 5), 2, 0);
    check(QUERY(BY("Vaddr"), .sort = "name", .limit = 5), 2, 0);
    check(QUERY(BY("Vaddr"), .sort = "cpus", .limit = 5), 2, 0);
    check(QUERY(BY("Vaddr"), .sort = "mem/samples", .limit = 5), 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_leaders_need_little_memory),
        cmocka_unit_test(leaders_that_the_preview_misses_are_found),
        cmocka_unit_test(ties_go_by_key),
        cmocka_unit_test(other_orders_are_not_gated),
    };
    return cmocka_run_group_tests(tests, write_events, NULL);
}
