// The timeline against a reference that walks every nanosecond of a small made-up experiment.
#include "support/unit.h"

#include "store/facts.h"
#include "store/writer.h"
#include "views/timeline.h"

#include <string.h>

enum {
    THREADS = 5,
    FIRST_TID = 100,
    END = 6000, // ns
    SAMPLE_PERIOD = 10,
};

struct made {
    struct writer *writer;
    uint64_t space;
    uint8_t states[THREADS][END]; // what each thread was doing; STATE_COUNT for nothing
};

static void begin(struct made *made, const char *name, bool has_cpu_time) {
    struct writer_options options = {scratch_path(name), WRITER_WHOLE, .overwrite = true};
    assert_ok(writer_create(&options, &made->writer));
    struct catalog *catalog = writer_catalog(made->writer);
    fact_set_text(catalog, FACT_SOURCE, has_cpu_time ? "clock" : "csv");
    fact_set_text(catalog, FACT_MEM_UNIT, has_cpu_time ? "ns" : "samples");
    if (has_cpu_time) {
        fact_set_text(catalog, FACT_STATES, "switches");
        fact_set_text(catalog, FACT_SYNC, "agent");
    }
    uint64_t process = catalog_add_process(catalog, &(struct process_row){.pid = FIRST_TID});
    made->space = catalog_add_space(catalog, &(struct space_row){.process = process});
    for (uint64_t index = 0; index < THREADS; index++)
        catalog_add_thread(
            catalog,
            &(struct thread_row){.process = process, .tid = FIRST_TID + index, .thrid = index + 1});
    memset(made->states, STATE_COUNT, sizeof made->states);
}

static struct analysis *finish(struct made *made, const char *name, unsigned threads) {
    assert_ok(writer_finish(made->writer));
    writer_destroy(made->writer);
    const char *path = scratch_path(name);
    struct analysis_options options = {
        .paths = &path, .path_count = 1, .skip_startup_files = true, .threads = threads};
    struct analysis *analysis;
    assert_ok(analysis_open(&options, &analysis));
    return analysis;
}

static struct event event_at(const struct made *made, enum event_kind kind, size_t thread,
                             uint64_t time) {
    struct event event = {0};
    event_set(&event, COLUMN_KIND, kind);
    event_set(&event, COLUMN_TSTAMP, time);
    event_set(&event, COLUMN_THREAD, thread + 1);
    event_set(&event, COLUMN_SPACE, made->space);
    return event;
}

static void add_sample(struct made *made, size_t thread, uint64_t from, bool spins) {
    struct event event = event_at(made, KIND_CLOCK, thread, from + SAMPLE_PERIOD);
    event_set(&event, COLUMN_PERIOD, SAMPLE_PERIOD);
    if (spins)
        event_add_flag(&event, FLAG_SPIN);
    assert_ok(writer_add(made->writer, &event));
}

// A `wait_kind` of WAIT_KIND_COUNT is no wait.
static void add_interval(struct made *made, enum event_kind kind, size_t thread, uint64_t from,
                         uint64_t to, enum wait_kind wait_kind) {
    struct event event = event_at(made, kind, thread, from);
    if (wait_kind != WAIT_KIND_COUNT) {
        event_add_flag(&event, FLAG_WAIT);
        event_set(&event, COLUMN_WAIT_KIND, wait_kind);
        event_set(&event, COLUMN_VADDR, 0x1000);
    }
    assert_ok(writer_add_interval(made->writer, &event, from, to));
}

// Writes the events that a recorder would, for a thread in one state.
static void add_episode(struct made *made, size_t thread, enum thread_state what, uint64_t from,
                        uint64_t to, uint64_t *seed) {
    memset(&made->states[thread][from], what, to - from);
    enum wait_kind wait_kind = what == STATE_IDLE ? WAIT_CONDITION : WAIT_MUTEX;
    if (what == STATE_RUNNING || what == STATE_SPINNING) {
        for (uint64_t time = from; time < to; time += SAMPLE_PERIOD)
            add_sample(made, thread, time, what == STATE_SPINNING);
    } else if (what == STATE_BLOCKED || what == STATE_PREEMPTED) {
        add_interval(made, what == STATE_BLOCKED ? KIND_BLOCKED : KIND_PREEMPTED, thread, from, to,
                     WAIT_KIND_COUNT);
    } else if (what != STATE_COUNT && random_below(seed, 3) == 0) {
        add_interval(made, KIND_BLOCKED, thread, from, to, wait_kind);
    } else if (what != STATE_COUNT) {
        add_interval(made, KIND_WAIT, thread, from, to, wait_kind);
        add_sample(made, thread, from, false);
        add_interval(made, KIND_BLOCKED, thread, from + SAMPLE_PERIOD, to - 3, WAIT_KIND_COUNT);
        add_interval(made, KIND_PREEMPTED, thread, to - 3, to - 1, WAIT_KIND_COUNT);
    }
}

static struct analysis *make_random(struct made *made, uint64_t *seed, unsigned threads) {
    begin(made, "random.mobj", true);
    for (size_t thread = 0; thread < THREADS; thread++) {
        for (uint64_t from = 0, to; from < END; from = to) {
            to = from + SAMPLE_PERIOD * (2 + random_below(seed, 20));
            to = to + 2 * SAMPLE_PERIOD > END ? END : to;
            add_episode(made, thread, random_below(seed, STATE_COUNT + 1), from, to, seed);
        }
    }
    return finish(made, "random.mobj", threads);
}

static void expect_bins(const struct made *made, const struct timeline *timeline,
                        const struct timeline_row *row, size_t first, size_t last) {
    for (size_t bin = 0; bin < timeline->bin_count; bin++) {
        uint64_t expected[STATE_COUNT + 1] = {0};
        uint64_t from = timeline->range.from + bin * timeline->bin_width;
        uint64_t to = min_u64(from + timeline->bin_width, timeline->range.to);
        for (size_t thread = first; thread <= last; thread++)
            for (uint64_t time = from; time < to; time++)
                expected[made->states[thread][time]]++;
        assert_memory_equal(row->bins[bin].time, expected, sizeof row->bins[bin].time);
    }
}

TEST(bins_equal_the_reference) {
    static struct made made;
    uint64_t seed = 9;
    for (unsigned round = 0; round < 6; round++) {
        CLEANUP(analysis_cleanup) struct analysis *analysis = make_random(&made, &seed, 1 + round);
        for (int question = 0; question < 20; question++) {
            struct timeline_request request = {.bins = 1 + random_below(&seed, 300),
                                               .offset = random_below(&seed, 2),
                                               .limit = random_below(&seed, THREADS + 3)};
            if (question % 4) {
                request.range.from = random_below(&seed, END - 1);
                request.range.to = END - random_below(&seed, END - request.range.from);
            }
            AUTO_TIMELINE struct timeline timeline = {0};
            assert_ok(timeline_run(analysis, &request, &timeline));
            assert_true(timeline.bin_count <= request.bins);
            size_t left = timeline.threads - min_u64(timeline.threads, request.offset);
            assert_int_equal(timeline.row_count, min_u64(left, request.limit ?: left));
            expect_bins(&made, &timeline, &timeline.all, 0, THREADS - 1);
            for (size_t row = 0; row < timeline.row_count; row++) {
                size_t thread = timeline.rows[row].thread_uid.value - FIRST_TID;
                expect_bins(&made, &timeline, &timeline.rows[row], thread, thread);
            }
        }
    }
}

static struct analysis *make_long_wait(void) {
    static struct made made;
    begin(&made, "wait.mobj", true);
    add_sample(&made, 0, 50000000, false);
    add_interval(&made, KIND_WAIT, 1, 150000000, 420000000, WAIT_MUTEX);
    add_interval(&made, KIND_BLOCKED, 1, 160000000, 450000000, WAIT_KIND_COUNT);
    struct event sampled = event_at(&made, KIND_PREEMPTED, 2, 1000);
    event_set(&sampled, COLUMN_PERIOD, 8);
    assert_ok(writer_add_interval(made.writer, &sampled, 1000, 1500));
    sampled = event_at(&made, KIND_WAIT, 3, 2000);
    event_set(&sampled, COLUMN_PERIOD, 4);
    event_set(&sampled, COLUMN_WAIT_KIND, WAIT_FUTEX);
    event_add_flag(&sampled, FLAG_WAIT);
    assert_ok(writer_add_interval(made.writer, &sampled, 2000, 2100));
    for (uint64_t time = 2000; time < 3000; time += 200)
        add_interval(&made, KIND_BLOCKED, 3, time, time + 100, WAIT_KIND_COUNT);
    return finish(&made, "wait.mobj", 2);
}

TEST(a_filter_picks_the_events_and_fits_the_range) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = make_long_wait();
    AUTO_TIMELINE struct timeline both = {0}, blocked = {0}, none = {0};
    struct timeline_request request = {.filter = "TID == 101", .bins = 10};
    assert_ok(timeline_run(analysis, &request, &both));
    assert_int_equal(both.threads, 1);
    assert_int_equal(both.range.from, 150000000);
    assert_int_equal(both.range.to, 450000000);
    assert_int_equal(both.all.total.time[STATE_LOCK_WAIT], 270000000);
    assert_int_equal(both.all.total.time[STATE_BLOCKED], 30000000);
    assert_int_equal(timeline_main_state(&both.rows[0].bins[8]), STATE_LOCK_WAIT);
    assert_int_equal(timeline_main_state(&both.rows[0].bins[9]), STATE_BLOCKED);

    request.filter = "KIND == KIND_BLOCKED && TID == 101";
    assert_ok(timeline_run(analysis, &request, &blocked));
    assert_int_equal(blocked.all.total.time[STATE_BLOCKED], 290000000);

    request.filter = "TID == 7";
    assert_ok(timeline_run(analysis, &request, &none));
    assert_int_equal(none.threads, 0);
}

TEST(a_sampled_interval_stands_for_its_period) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = make_long_wait();
    AUTO_TIMELINE struct timeline timeline = {0};
    assert_ok(timeline_run(analysis, &(struct timeline_request){.bins = 10}, &timeline));
    assert_int_equal(timeline.all.total.time[STATE_PREEMPTED], 8 * 500);
    assert_int_equal(timeline.rows[3].total.time[STATE_LOCK_WAIT], 4 * 100);
    assert_int_equal(timeline.rows[3].total.time[STATE_BLOCKED], 100);
    assert_int_equal(timeline.notes.count, 1);
}

TEST(a_moment_is_the_wait_rather_than_the_sleep_inside_it) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = make_long_wait();
    struct timeline_moment moment;
    assert_ok(timeline_moment_at(analysis, NULL, (struct key){101, true}, 350000000, 0, &moment));
    assert_true(moment.found);
    assert_int_equal(moment.state, STATE_LOCK_WAIT);
    assert_int_equal(moment.range.from, 150000000);
    assert_int_equal(moment.address.value, 0x1000);
    assert_ok(timeline_moment_at(analysis, NULL, (struct key){101, true}, 430000000, 0, &moment));
    assert_int_equal(moment.state, STATE_BLOCKED);
    assert_ok(timeline_moment_at(analysis, NULL, (struct key){100, true}, 50001000, 100, &moment));
    assert_false(moment.found);
    assert_ok(timeline_moment_at(analysis, NULL, (struct key){100, true}, 50001000, 1000, &moment));
    assert_true(moment.found);
    assert_int_equal(moment.state, STATE_RUNNING);
}

TEST(samples_without_cpu_time_only_mark_their_bins) {
    static struct made made;
    begin(&made, "marks.mobj", false);
    for (uint64_t time = 0; time < 1000; time += 999) {
        struct event event = event_at(&made, KIND_MEMORY, 0, time);
        event_unset(&event, COLUMN_THREAD);
        assert_ok(writer_add(made.writer, &event));
    }
    CLEANUP(analysis_cleanup) struct analysis *analysis = finish(&made, "marks.mobj", 1);
    AUTO_TIMELINE struct timeline timeline = {0};
    assert_ok(timeline_run(analysis, &(struct timeline_request){.bins = 10}, &timeline));
    assert_true(timeline.marks_samples);
    assert_false(timeline.recorded[STATE_RUNNING]);
    assert_int_equal(timeline.row_count, 1);
    assert_false(timeline.rows[0].thread_uid.known);
    for (size_t bin = 0; bin < 10; bin++)
        assert_int_equal(timeline_main_state(&timeline.rows[0].bins[bin]),
                         bin % 9 ? STATE_COUNT : STATE_RUNNING);
}

TEST(wrong_requests_are_refused) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = make_long_wait();
    struct timeline timeline;
    assert_fails(timeline_run(analysis, &(struct timeline_request){0}, &timeline), "bins");
    struct timeline_request backwards = {.bins = 1, .range = {5, 5}};
    assert_fails(timeline_run(analysis, &backwards, &timeline), "end after");
    struct timeline_request unbalanced = {.bins = 1, .filter = "1) || (1", .range = {5, 9}};
    assert_fails(timeline_run(analysis, &unbalanced, &timeline), "^");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_equal_the_reference),
        cmocka_unit_test(a_filter_picks_the_events_and_fits_the_range),
        cmocka_unit_test(a_sampled_interval_stands_for_its_period),
        cmocka_unit_test(a_moment_is_the_wait_rather_than_the_sleep_inside_it),
        cmocka_unit_test(samples_without_cpu_time_only_mark_their_bins),
        cmocka_unit_test(wrong_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
