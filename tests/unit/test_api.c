// libmobj's streams, read as the Arrow C interfaces allow. tests/e2e has real readers of them.
#include "support/unit.h"

#include "api/mobj.h"
#include "support/made_up_experiment.h"

#include <pthread.h>
#include <string.h>

enum {
    EVENTS = 150000, // three batches
    READERS = 4,
};

#define HIGH_ADDRESS UINT64_C(0xffff800000000001)

static void check(mobj_error *error) {
    assert_string_equal(mobj_error_message(error), "");
}

static void check_failure(mobj_error *error, enum mobj_cause cause, const char *part) {
    assert_non_null(error);
    assert_int_equal(mobj_error_cause(error), cause);
    assert_contains(mobj_error_message(error), part);
    mobj_error_free(error);
}

// Event i has the time i, an address unless 3 divides i, and is a store if 5 does.
static int make_experiment(void **state) {
    (void)state;
    struct writer *writer = begin_experiment("api");
    for (uint64_t i = 0; i < EVENTS; i++)
        add_events(writer, 1, KIND_CLOCK, {COLUMN_TSTAMP, i}, {COLUMN_PERIOD, 2},
                   {COLUMN_ACCESS, i % 5 ? ACCESS_LOAD : ACCESS_STORE},
                   {i % 3 ? COLUMN_VADDR : COLUMN_CPUID, i % 3 ? HIGH_ADDRESS + i : 0});
    end_experiment(writer);
    return 0;
}

static mobj_experiment *open_made(void) {
    mobj_experiment *experiment;
    check(mobj_open(&(const char *){scratch_path("api")}, 1, &experiment));
    return experiment;
}

static bool bit_at(const void *bits, int64_t row) {
    return !bits || ((const uint8_t *)bits)[row / 8] >> row % 8 & 1;
}

static uint64_t number_at(const struct ArrowArray *column, int64_t row) {
    return ((const uint64_t *)column->buffers[1])[row];
}

static bool has_text_at(const struct ArrowArray *column, int64_t row, const char *text) {
    const int64_t *offsets = column->buffers[1];
    return offsets[row + 1] - offsets[row] == (int64_t)strlen(text) &&
           !memcmp((const char *)column->buffers[2] + offsets[row], text, strlen(text));
}

TEST(every_event_arrives_though_the_experiment_is_closed) {
    mobj_experiment *experiment = open_made();
    struct ArrowArrayStream stream;
    check(mobj_events(experiment, "Access", "TSTAMP % 7", NULL, "TSTAMP,VADDR,IS_STORE", &stream));
    mobj_close(experiment);
    uint64_t time = 0;
    for (struct ArrowArray batch; !stream.get_next(&stream, &batch) && batch.release;
         batch.release(&batch)) {
        const struct ArrowArray *addresses = batch.children[1], *labels = batch.children[4];
        int64_t nulls = 0;
        for (int64_t row = 0; row < batch.length; row++) {
            time += time % 7 == 6 ? 2 : 1;
            nulls += time % 3 == 0;
            assert_int_equal(number_at(batch.children[0], row), time);
            assert_int_equal(bit_at(addresses->buffers[0], row), time % 3 != 0);
            assert_int_equal(number_at(addresses, row), time % 3 ? HIGH_ADDRESS + time : 0);
            assert_int_equal(bit_at(batch.children[2]->buffers[1], row), time % 5 == 0);
            assert_true(has_text_at(labels->dictionary, ((const int32_t *)labels->buffers[1])[row],
                                    time % 5 ? "load" : "store"));
        }
        assert_int_equal(addresses->null_count, nulls);
    }
    assert_null(stream.get_last_error(&stream));
    assert_int_equal(time, EVENTS - 1);
    stream.release(&stream);
}

TEST(a_column_that_is_moved_outlives_its_batch_and_its_stream) {
    mobj_experiment *experiment = open_made();
    struct ArrowArrayStream stream;
    check(mobj_report(experiment, "Access", NULL, "cpu,sync", "-cpu", 0, &stream));
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(number_at(batch.children[2], 0), 2 * EVENTS / 5);
    assert_int_equal(batch.children[3]->null_count, 2);
    struct ArrowSchema field = *schema.children[1];
    struct ArrowArray labels = *batch.children[1];
    schema.children[1]->release = NULL;
    batch.children[1]->release = NULL;
    schema.release(&schema);
    batch.release(&batch);
    stream.release(&stream);
    mobj_close(experiment);
    assert_string_equal(field.name, "Access_label");
    assert_true(has_text_at(&labels, 0, "store") && has_text_at(&labels, 1, "load"));
    field.release(&field);
    labels.release(&labels);
}

static void *count_times(void *experiment) {
    struct ArrowArrayStream stream;
    mobj_error_free(mobj_report(experiment, "TSTAMP", NULL, "samples", NULL, 0, &stream));
    uint64_t *total = NEW(uint64_t);
    for (struct ArrowArray batch; !stream.get_next(&stream, &batch) && batch.release;
         batch.release(&batch))
        for (int64_t row = 0; row < batch.length; row++)
            *total += number_at(batch.children[0], row);
    stream.release(&stream);
    return total;
}

TEST(threads_share_an_experiment) {
    mobj_experiment *experiment = open_made();
    pthread_t threads[READERS];
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_times, experiment), 0);
    for (size_t i = 0; i < READERS; i++) {
        AUTO_FREE void *total = NULL;
        pthread_join(threads[i], &total);
        assert_int_equal(*(uint64_t *)total, (uint64_t)EVENTS * (EVENTS - 1) / 2);
    }
    mobj_close(experiment);
}

TEST(wrong_calls_are_errors) {
    mobj_experiment *experiment = open_made(), *other = experiment;
    struct ArrowArrayStream stream;
    check_failure(mobj_open(&(const char *){scratch_path("none")}, 1, &other), MOBJ_CAUSE_FAILURE,
                  "none");
    assert_null(other);
    check_failure(mobj_open(NULL, 0, &other), MOBJ_CAUSE_USAGE, "at least one");
    check_failure(mobj_open(&(const char *){NULL}, 1, &other), MOBJ_CAUSE_USAGE, "NULL");
    check_failure(mobj_verify(NULL), MOBJ_CAUSE_USAGE, "NULL");
    check_failure(mobj_diagnose(experiment, NULL, NULL), MOBJ_CAUSE_USAGE, "NULL");
    check_failure(mobj_define(experiment, "A B", "1"), MOBJ_CAUSE_USAGE, "name");
    check_failure(mobj_define(experiment, "A", "1 +"), MOBJ_CAUSE_USAGE, "^");
    check_failure(mobj_events(experiment, NULL, NULL, NULL, "", &stream), MOBJ_CAUSE_USAGE,
                  "no column");
    check_failure(mobj_events(experiment, NULL, NULL, "threads", NULL, &stream), MOBJ_CAUSE_USAGE,
                  "add up");
    check(mobj_limit(experiment, 1, 1 << 20));
    check_failure(mobj_report(experiment, "Vaddr", NULL, NULL, NULL, 0, &stream), MOBJ_CAUSE_MEMORY,
                  "coarser");
    assert_null(stream.release);
    check(mobj_limit(experiment, 0, 0));
    check(mobj_verify(experiment));
    mobj_close(experiment);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_arrives_though_the_experiment_is_closed),
        cmocka_unit_test(a_column_that_is_moved_outlives_its_batch_and_its_stream),
        cmocka_unit_test(threads_share_an_experiment),
        cmocka_unit_test(wrong_calls_are_errors),
    };
    return cmocka_run_group_tests(tests, make_experiment, NULL);
}
