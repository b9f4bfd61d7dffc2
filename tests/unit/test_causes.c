// Blame, holders and the count of running threads, on written histories. Times are in ms.
#include "locate/causes/causes.h"
#include "store/facts.h"
#include "support/made_up_experiment.h"
#include "support/unit.h"

enum { // threads
    ANN = 1,
    BOB,
    CAT,
    DAN
};

enum { // stacks
    LOCK = 1,
    UNLOCK,
    COMPUTE,
    DISK,
    OTHER,
    STACKS = OTHER
};

enum { // locks
    FIRST = 0x1000,
    SECOND_LOCK = 0x2000
};

static struct writer *writer;
static struct causes causes;
static struct analysis *analysis;

static int begin(void **state __attribute__((unused))) {
    writer = begin_experiment("causes.mobj");
    struct catalog *catalog = writer_catalog(writer);
    fact_set_text(catalog, FACT_WAKERS, "kernel");
    for (uint64_t id = BOB; id <= DAN; id++)
        catalog_add_thread(catalog, &(struct thread_row){0, 1, 99 + id, id, .name = "worker"});
    for (uint64_t id = 1; id <= STACKS; id++) {
        uint64_t call =
            catalog_intern_instruction(catalog, &(struct instruction_row){.address = id});
        catalog_intern_stack(catalog, &(struct stack_row){.instruction = call});
    }
    causes = (struct causes){0};
    return 0;
}

static int end(void **state __attribute__((unused))) {
    analysis_destroy(TAKE(analysis));
    return 0;
}

static uint64_t at(double milliseconds) {
    return (uint64_t)(milliseconds * (double)MILLISECOND + 0.5);
}

static struct event event_of(enum event_kind kind, uint64_t thread, double time, uint64_t stack) {
    struct event event = {0};
    event_set(&event, COLUMN_KIND, kind);
    event_set(&event, COLUMN_THREAD, thread);
    event_set(&event, COLUMN_SPACE, 1);
    event_set(&event, COLUMN_TSTAMP, at(time));
    event_set(&event, COLUMN_PERIOD, 1);
    event_set_id(&event, COLUMN_STACK, stack);
    event_set_id(&event, COLUMN_PC, stack);
    return event;
}

static void run(uint64_t thread, double from, double to, uint64_t stack) {
    for (int step = 1; from + step <= to; step++) {
        struct event sample = event_of(KIND_CLOCK, thread, from + step, stack);
        event_set(&sample, COLUMN_PERIOD, MILLISECOND);
        assert_ok(causes_add(&causes, writer, &sample));
    }
}

static void add_interval(struct event event, double began, double to) {
    assert_ok(causes_add_interval(&causes, writer, &event, at(began), at(to)));
}

static void sleep_in(uint64_t thread, double from, double to, uint64_t stack) {
    add_interval(event_of(KIND_BLOCKED, thread, from, stack), from, to);
}

static struct event wait_of(uint64_t thread, double from, uint64_t lock, enum wait_kind kind) {
    struct event wait = event_of(KIND_BLOCKED, thread, from, LOCK);
    event_set(&wait, COLUMN_VADDR, lock);
    event_set(&wait, COLUMN_WAIT_KIND, kind);
    event_add_flag(&wait, FLAG_WAIT);
    return wait;
}

static struct event owned_by(uint64_t owner, struct event wait) {
    event_set(&wait, COLUMN_HOLDER, owner);
    event_set(&wait, COLUMN_HOLDER_SEEN, SEEN_OWNING);
    return wait;
}

static void wait_for(uint64_t thread, double from, double to, uint64_t lock) {
    add_interval(wait_of(thread, from, lock, WAIT_MUTEX), from, to);
}

static void wake(uint64_t waker, uint64_t waiter, double time, uint64_t weight) {
    struct event event = event_of(KIND_WAKE, waker, time, UNLOCK);
    event_set(&event, COLUMN_VADDR, 4); // it takes the address of the sleep that it meets
    event_set(&event, COLUMN_WAITER, waiter);
    event_set(&event, COLUMN_PERIOD, weight);
    assert_ok(causes_add(&causes, writer, &event));
}

static struct analysis *finished(void) {
    if (!analysis) {
        assert_ok(causes_finish(&causes, writer));
        causes_deinit(&causes);
        end_experiment(writer);
        analysis = open_experiments("causes.mobj", NULL);
    }
    return analysis;
}

static double sum(const char *metric, const char *filter) {
    AUTO_TABLE struct table table = {0};
    assert_ok(query_run(finished(), &QUERY(.metrics = metric, .filter = filter), &table));
    return (double)table.metrics[0].total.count;
}

#define assert_time(metric, filter, milliseconds, margin)                                          \
    assert_float_equal(sum(metric, filter) / (double)MILLISECOND, milliseconds, margin)
#define assert_blame(filter, milliseconds) assert_time("blame", filter, milliseconds, 0.11)

TEST(a_wait_is_charged_to_what_its_holder_did_on_and_off_the_cpu) {
    run(BOB, 0, 10, OTHER);
    run(BOB, 10, 30, COMPUTE);
    sleep_in(BOB, 30, 60, DISK);
    wake(BOB, ANN, 60, 1);
    wait_for(ANN, 10.5, 65, FIRST);
    assert_blame("STACK_ID == 3 && BLAME_STATE == BLAME_RUNNING", 19.5);
    assert_blame("STACK_ID == 4 && BLAME_STATE == BLAME_SLEEPING", 30);
    assert_blame("", 49.5); // once woken, it waits for a CPU and not for the holder
    assert_blame("THRID == 2 && HOLDER_UID == 101 && SOBJ == 0x1000 && WAITER_STACK == 1", 49.5);
    assert_time("sync", "HOLDER_UID == 101 && HOLDER_SEEN == SEEN_WAKING", 54.5, 0);
    assert_int_equal(sum("wakes", "WAITER_UID == 100 && SOBJ == 0x1000 && WAITER_STACK == 1"), 1);
}

TEST(a_queue_is_charged_to_each_holder_in_turn) {
    run(BOB, 0, 10, COMPUTE);
    wake(BOB, CAT, 10, 1);
    wait_for(CAT, 0, 12, FIRST);
    sleep_in(CAT, 12, 40, DISK);
    wake(CAT, ANN, 40, 1);
    wait_for(ANN, 0, 40, FIRST);
    assert_blame("THRID == 2", 20);
    assert_blame("THRID == 2 && HOLDER_SEEN == SEEN_RELEASING", 10);
    assert_blame("THRID == 3 && BLAME_STATE == BLAME_QUEUING", 2);
    assert_blame("THRID == 3 && STACK_ID == 4", 28);
}

TEST(a_chain_of_waits_is_followed_to_its_end) {
    sleep_in(CAT, 0, 30, DISK);
    wake(CAT, BOB, 30, 1);
    wait_for(BOB, 0, 30, SECOND_LOCK);
    run(BOB, 30, 40, COMPUTE);
    wake(BOB, ANN, 40, 1);
    wait_for(ANN, 10, 40, FIRST);
    assert_blame("STACK_ID == 4 && THRID == 3", 50);
    assert_blame("STACK_ID == 4 && SOBJ == 0x1000 && HOLDER_UID == 101", 20);
    assert_blame("STACK_ID == 3", 10);
}

TEST(a_deadlock_is_charged_to_its_owners_and_ends) {
    add_interval(owned_by(BOB, wait_of(ANN, 0, FIRST, WAIT_MUTEX)), 0, 900);
    add_interval(owned_by(ANN, wait_of(BOB, 0, SECOND_LOCK, WAIT_MUTEX)), 0, 900);
    assert_blame("THRID == 2 && SOBJ == 0x1000 && HOLDER_SEEN == SEEN_OWNING", 900);
    assert_blame("THRID == 1 && SOBJ == 0x2000", 900);
}

TEST(holds_without_a_sample_are_like_those_with_one) {
    for (int turn = 0; turn < 100; turn++) {
        double from = turn * 10;
        run(BOB, from - (turn % 5 ? 0 : 0.9), from + (turn % 5 ? 0 : 0.11), COMPUTE);
        wake(BOB, ANN, from + 1.2, 1);
        wait_for(ANN, from + 0.05, from + 1.2, FIRST);
        run(BOB, from + 1, from + 9, OTHER);
    }
    assert_blame("STACK_ID == 5", 0);
    assert_time("blame", "STACK_ID == 3", 115, 2);
}

TEST(a_long_wait_is_charged_once_its_waker_is_known) {
    for (int slice = 0; slice < 50; slice++) {
        run(BOB, slice * 100, slice * 100 + 100, slice < 10 ? OTHER : COMPUTE);
        if (slice == 49)
            wake(BOB, ANN, 5000, 1);
        add_interval(wait_of(ANN, slice * 100, FIRST, WAIT_CONDITION), 0, slice * 100 + 100);
        assert_ok(causes_settle(&causes, writer, at(slice * 100 + 100)));
    }
    assert_time("blame", "STACK_ID == 5", 1000, 2);
    assert_blame("", 5000);
}

TEST(joins_and_sleeps_that_time_out_are_nobodys_fault) {
    run(BOB, 0, 50, COMPUTE);
    wake(BOB, CAT, 5, 1); // before its sleep
    sleep_in(CAT, 10, 20, DISK);
    wake(BOB, ANN, 50, 1);
    add_interval(wait_of(ANN, 0, FIRST, WAIT_JOIN), 0, 50);
    assert_blame("", 0);
    assert_int_equal(sum("wakes", ""), 2);
}

TEST(a_signal_that_breaks_off_a_wait_is_no_release) {
    struct event signal = event_of(KIND_WAKE, CAT, 900, OTHER);
    event_set(&signal, COLUMN_WAITER, ANN);
    assert_ok(causes_add(&causes, writer, &signal));
    add_interval(owned_by(BOB, wait_of(ANN, 0, FIRST, WAIT_MUTEX)), 0, 900);
    assert_blame("THRID == 2", 900);
    assert_time("sync", "HOLDER_UID == 101", 900, 0);
}

TEST(a_sampled_wake_up_stands_for_others_but_never_for_more_than_was_waited) {
    for (int turn = 0; turn < 100; turn++) {
        if (turn % 10 == 9)
            wake(BOB, ANN, turn + 0.5, 10);
        wait_for(ANN, turn, turn + 0.5, FIRST);
        if (turn % 10 == 9)
            wake(DAN, CAT, turn + 0.5, 1000);
        wait_for(CAT, turn, turn + 0.5, SECOND_LOCK);
    }
    assert_blame("THRID == 2", 50);
    assert_blame("THRID == 4", 50);
}

TEST(in_a_storm_a_wake_up_gives_a_lumped_sleep_its_lock_and_holder) {
    for (int turn = 0; turn < 100; turn++) {
        struct event wake = event_of(KIND_WAKE, turn < 30 ? BOB : CAT, turn + 0.5, UNLOCK);
        event_set(&wake, COLUMN_WAITER, ANN);
        event_set(&wake, COLUMN_VADDR, FIRST);
        event_set(&wake, COLUMN_PERIOD, 10);
        if (turn % 10 == 3)
            assert_ok(causes_add(&causes, writer, &wake));
        struct event estimate = wait_of(ANN, turn, FIRST, WAIT_MUTEX);
        event_set(&estimate, COLUMN_KIND, KIND_WAIT);
        event_set(&estimate, COLUMN_PERIOD, 25);
        if (turn % 25 == 3)
            add_interval(estimate, turn, turn + 0.5);
        else
            causes_see_lumped(&causes, ANN, KIND_BLOCKED, NULL, at(turn), at(turn + 0.5));
    }
    assert_blame("THRID == 2 && VADDR == 0x1000", 15);
    assert_blame("THRID == 3", 35);
}

TEST(a_lumped_sleep_in_a_hold_is_like_those_seen_in_holds) {
    struct event outside = event_of(KIND_BLOCKED, BOB, 0, OTHER);
    for (int from = 0; from < 100; from += 10) {
        if (from)
            causes_see_lumped(&causes, BOB, KIND_BLOCKED, &outside, at(from), at(from + 4));
        else
            sleep_in(BOB, from, from + 4, DISK);
        wake(BOB, ANN, from + 4, 1);
        wait_for(ANN, from, from + 4, FIRST);
    }
    assert_blame("STACK_ID == 4", 40);
}

TEST(a_traced_release_serves_the_waits_on_its_lock) {
    sleep_in(BOB, 0, 20, DISK);
    struct event release = event_of(KIND_WAKE, BOB, 20, UNLOCK);
    event_set(&release, COLUMN_VADDR, FIRST);
    causes_see_release(&causes, &release);
    struct event call = wait_of(ANN, 5, FIRST, WAIT_MUTEX);
    event_set(&call, COLUMN_KIND, KIND_WAIT);
    event_set(&call, COLUMN_EVT_TIME, at(16));
    event_set(&call, COLUMN_WAIT_TIME, at(16));
    assert_ok(causes_add(&causes, writer, &call));
    wait_for(CAT, 5, 21, SECOND_LOCK);
    assert_blame("STACK_ID == 4 && HOLDER_SEEN == SEEN_RELEASING", 15);
    assert_time("sync", "HOLDER_UID == 101", 16, 0);
}

TEST(critical_time_is_shared_among_the_threads_that_run) {
    for (int step = 0; step < 3000; step++) {
        run(ANN, step, step + 1, step < 1000 ? COMPUTE : OTHER);
        for (uint64_t thread = BOB; step >= 1000 && thread <= DAN; thread++)
            run(thread, step + 0.25 * (double)(thread - 1), step + 1.9, OTHER);
    }
    assert_time("critical", "STACK_ID == 3", 1000, 1);
    assert_time("critical", "STACK_ID == 5", 2000, 2);
    assert_time("cpu", "THREADS_RUNNING == 4", 8000, 8);
}

TEST(a_thread_never_runs_beside_itself) {
    for (int step = 0; step < 1000; step += 5) {
        for (uint64_t thread = ANN; thread <= (step < 500 ? ANN : BOB); thread++) {
            run(thread, step + 3, step + 4, COMPUTE);
            struct event in_kernel = event_of(KIND_CLOCK, thread, step + 4, OTHER);
            event_set(&in_kernel, COLUMN_PERIOD, at(4));
            assert_ok(causes_add(&causes, writer, &in_kernel));
        }
    }
    assert_time("cpu", "THREADS_RUNNING == 1", 500, 10);
    assert_time("critical", "", 1000, 10);
}

// Whatever the order and overlap of the events.
TEST(blame_never_exceeds_the_waiting) {
    uint64_t seed = 16;
    for (size_t i = 0; i < case_count(30000); i++) {
        uint64_t thread = 1 + random_below(&seed, DAN), other = 1 + (thread + i % 3) % DAN;
        double from = (double)i / 8 + (double)random_below(&seed, 40) / 4;
        double to = from + (double)random_below(&seed, 100) / 16;
        struct event wait = wait_of(thread, from, FIRST << random_below(&seed, 2), WAIT_MUTEX);
        if (random_below(&seed, 2))
            wake(other, thread, to - (double)random_below(&seed, 2) * (to - from) / 2,
                 random_below(&seed, 4) ? 1 : 30);
        add_interval(random_below(&seed, 4) ? wait : owned_by(other, wait), from, to);
        run(other, from, to, COMPUTE);
    }
    assert_true(sum("blame", "") <= sum("sync", ""));
    assert_true(sum("blame", "") > sum("sync", "") / 2);
}

TEST(a_thread_that_slept_before_the_lock_was_free_does_not_sleep_under_it) {
    run(BOB, 0, 10, COMPUTE);
    sleep_in(CAT, 2, 29.9, OTHER);
    wake(BOB, DAN, 10, 1);
    wait_for(DAN, 1, 10.1, FIRST);
    wake(CAT, ANN, 30, 1);
    wait_for(ANN, 1, 30.1, FIRST);
    assert_blame("THRID == 3 && BLAME_STATE == BLAME_SLEEPING", 0);
    assert_time("blame", "THRID == 3 && BLAME_STATE == BLAME_QUEUING", 20, 0.3);
}

#define SCENE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(a_wait_is_charged_to_what_its_holder_did_on_and_off_the_cpu),
        SCENE(a_queue_is_charged_to_each_holder_in_turn),
        SCENE(a_thread_that_slept_before_the_lock_was_free_does_not_sleep_under_it),
        SCENE(a_chain_of_waits_is_followed_to_its_end),
        SCENE(a_deadlock_is_charged_to_its_owners_and_ends),
        SCENE(holds_without_a_sample_are_like_those_with_one),
        SCENE(a_long_wait_is_charged_once_its_waker_is_known),
        SCENE(joins_and_sleeps_that_time_out_are_nobodys_fault),
        SCENE(a_signal_that_breaks_off_a_wait_is_no_release),
        SCENE(a_sampled_wake_up_stands_for_others_but_never_for_more_than_was_waited),
        SCENE(in_a_storm_a_wake_up_gives_a_lumped_sleep_its_lock_and_holder),
        SCENE(a_lumped_sleep_in_a_hold_is_like_those_seen_in_holds),
        SCENE(a_traced_release_serves_the_waits_on_its_lock),
        SCENE(critical_time_is_shared_among_the_threads_that_run),
        SCENE(a_thread_never_runs_beside_itself),
        SCENE(blame_never_exceeds_the_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
