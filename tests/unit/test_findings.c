// The rules that need stacks, on written events. Times are in ms, and each run lasts a second.
#include "base/map.h"
#include "diagnose/diagnose.h"
#include "runtimes/kernel/calls.h"
#include "store/facts.h"
#include "support/made_up_experiment.h"
#include "support/unit.h"

#include <string.h>

#define MS UINT64_C(1000000)

enum {
    THREADS = 64,
    RUN = 1000,
    PROGRAM = 1, // modules
    LIBC,
    MUTEX = 0x1000,
    CONDITION = 0x2028,
    WORD = 0x3000,
};

static struct writer *writer;
static struct catalog *catalog;
static struct diagnosis diagnosis;

static void begin(void) {
    diagnosis_deinit(&diagnosis);
    diagnosis = (struct diagnosis){0};
    writer = begin_experiment("findings.mobj");
    catalog = writer_catalog(writer);
    fact_set_text(catalog, FACT_SYNC, "futex");
    fact_set_text(catalog, FACT_STATES, "switches");
    fact_set_number(catalog, FACT_DURATION, RUN * MS);
    for (uint64_t id = 2; id <= THREADS; id++)
        catalog_add_thread(catalog, &(struct thread_row){0, 1, 99 + id, id, .name = "worker"});
    catalog_intern_module(catalog, &(struct module_row){"/bin/server", "", ""});
    catalog_intern_module(catalog, &(struct module_row){"/lib/libc.so.6", "", ""});
}

// "main work @read": functions from the outermost in, libc's marked. Each has one line.
static uint64_t stack_of(const char *names) {
    AUTO_FREE char *copy = copy_string(names);
    uint64_t stack = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
        uint64_t module = *name == '@' ? LIBC : PROGRAM;
        name += module == LIBC;
        uint64_t function = catalog_intern_function(catalog, &(struct function_row){module, name});
        uint64_t source = catalog_intern_source(catalog, &(struct source_row){"/src/server.c"});
        uint64_t line = catalog_intern_line(catalog, &(struct line_row){source, 100 * function});
        uint64_t frame = catalog_intern_frame(catalog, &(struct frame_row){function, line});
        uint64_t call = catalog_intern_instruction(
            catalog, &(struct instruction_row){module, 0x100 * function, frame});
        stack = catalog_intern_stack(catalog, &(struct stack_row){stack, call});
    }
    return stack;
}

struct happening { // what is 0 or NULL is left out
    uint64_t thread, time, length, period, address, flags, waiter, holder;
    const char *stack, *waiter_stack, *call;
    enum wait_kind wait_kind; // of a sleep or a wake-up with an address
    enum blame_state state;
    unsigned access;
    enum kernel_lock lock;
};

static void add_event(enum event_kind kind, const struct happening *what) {
    struct event event = {0};
    event_set(&event, COLUMN_KIND, kind);
    event_set(&event, COLUMN_SPACE, 1);
    event_set(&event, COLUMN_THREAD, what->thread ?: 1);
    event_set(&event, COLUMN_TSTAMP, what->time);
    event_set(&event, COLUMN_PERIOD, what->period ?: kind == KIND_CLOCK ? MS : 1);
    event_set(&event, COLUMN_FLAGS, what->flags);
    event_set_id(&event, COLUMN_EVT_TIME, what->length);
    event_set_id(&event, COLUMN_WAIT_TIME, what->length);
    event_set_id(&event, COLUMN_VADDR, what->address);
    event_set_id(&event, COLUMN_WAITER, what->waiter);
    event_set_id(&event, COLUMN_HOLDER, what->holder);
    event_set_id(&event, COLUMN_ACCESS, what->access);
    event_set_id(&event, COLUMN_SIZE, what->access ? 4 : 0);
    if (kind == KIND_CLOCK)
        event_set(&event, COLUMN_CPUID, what->thread % 2);
    if (what->lock) {
        event_set(&event, COLUMN_KERNEL_LOCK, what->lock);
        event_set(&event, COLUMN_PC, 0x1000);
    }
    if (what->stack)
        event_set(&event, COLUMN_STACK, stack_of(what->stack));
    if (what->waiter_stack)
        event_set(&event, COLUMN_WAITER_STACK, stack_of(what->waiter_stack));
    if (what->call)
        event_set(&event, COLUMN_SYSCALL,
                  catalog_intern_syscall(catalog, &(struct syscall_row){what->call}));
    if (what->address && kind != KIND_CLOCK && kind != KIND_FAULT)
        event_set(&event, COLUMN_WAIT_KIND, what->wait_kind);
    if (kind == KIND_BLAME) {
        event_set(&event, COLUMN_BLAME_STATE, what->state);
        event_set(&event, COLUMN_HOLDER_SEEN, what->waiter_stack ? SEEN_WAKING : SEEN_OWNING);
    }
    assert_ok(writer_add(writer, &event));
}

// So many events, spread evenly over the run, or from `time` to `until`.
static void add_spread(enum event_kind kind, size_t count, uint64_t until, struct happening what) {
    uint64_t step = (until * MS - what.time) / count;
    for (; count--; what.time += step)
        add_event(kind, &what);
}

#define ADD(kind, ...) add_event(kind, &(struct happening){__VA_ARGS__})
#define SPREAD(kind, count, ...) add_spread(kind, count, RUN, (struct happening){__VA_ARGS__})

// The findings' kinds, and then what was not judged, each with a question mark.
static const char *verdict(void) {
    static char words[256];
    end_experiment(writer);
    struct analysis *analysis = open_experiments("findings.mobj", NULL);
    assert_ok(diagnose(analysis, &(struct diagnose_request){0}, &diagnosis));
    analysis_destroy(analysis);
    AUTO_TEXT struct text text = {0};
    ARRAY_EACH(finding, &diagnosis.findings)
        text_format(&text, "%s%s", text.length ? ", " : "", finding->kind->name);
    ARRAY_EACH(entry, &diagnosis.unjudged)
        if (strcmp(entry->what, "samples without an address") != 0 &&
            strcmp(entry->what, "rare writers") != 0 &&
            strcmp(entry->what, "access patterns") != 0 && !starts_with(entry->what, "kernel "))
            text_format(&text, "%s%s?", text.length ? ", " : "", entry->what);
    snprintf(words, sizeof words, "%s", text_string(&text));
    return words;
}

#define assert_verdict(words) assert_string_equal(verdict(), words)
#define SUMMARY (diagnosis.findings.items[0].summary.bytes)

static double time_in(const char *name) {
    ARRAY_EACH(part, &diagnosis.breakdown)
        if (!strcmp(part->name, name))
            return part->time / (double)MS;
    return -1;
}

static void add_mutex_waits(const char *stack, uint64_t length) {
    begin();
    SPREAD(KIND_CLOCK, RUN, .stack = "main work");
    ADD(KIND_BLOCKED, 2, .length = MS, .address = CONDITION, .flags = FLAG_WAIT,
        .stack = "main next_job", .wait_kind = WAIT_CONDITION);
    SPREAD(KIND_BLOCKED, 300 / length, 2, .length = length * MS, .address = MUTEX,
           .flags = FLAG_WAIT, .stack = stack);
}

TEST(taking_a_mutex_again_after_a_condition_is_contention_only_if_it_takes_long) {
    add_mutex_waits("main next_job", 1);
    assert_verdict("");
    add_mutex_waits("main next_job", 10);
    assert_verdict("lock-contention");
    add_mutex_waits("main add_job", 1);
    assert_verdict("lock-contention");
}

TEST(a_few_sampled_waits_prove_nothing) {
    for (uint64_t seen = 1; seen <= 10; seen += 9) {
        begin();
        SPREAD(KIND_CLOCK, RUN, .stack = "main work");
        SPREAD(KIND_WAIT, seen, 2, .length = 5 * MS, .period = 50 / seen, .address = MUTEX,
               .flags = FLAG_WAIT, .stack = "main add_job");
        assert_verdict(seen == 1 ? "" : "lock-contention");
    }
}

TEST(sleeps_without_a_stack_are_like_the_threads_others_or_are_not_judged) {
    for (uint64_t sleeper = 2; sleeper <= 3; sleeper++) {
        begin();
        SPREAD(KIND_CLOCK, RUN, .stack = "main work");
        ADD(KIND_BLOCKED, 2, 900 * MS, 90 * MS, .address = WORD, .flags = FLAG_WAIT,
            .stack = "main finish", .wait_kind = WAIT_JOIN);
        SPREAD(KIND_BLOCKED, 10, sleeper, .length = 80 * MS);
        assert_verdict(sleeper == 2 ? "" : "sleeps without a stack?");
        assert_float_equal(time_in("blocked"), sleeper == 2 ? 0 : 800, 0.1);
    }
}

// Ten threads wait from 100 to 190. The owner that they saw is blamed, with a borrowed stack.
static void add_pause(size_t unseen_waits, const char *owners_stack) {
    begin();
    SPREAD(KIND_CLOCK, 500, .stack = "main work");
    for (uint64_t thread = 3; thread < 13; thread++)
        ADD(KIND_BLOCKED, thread, 100 * MS, 90 * MS + thread, .address = MUTEX, .flags = FLAG_WAIT,
            .stack = "main serve");
    ADD(KIND_BLOCKED, 2, 100 * MS, 89 * MS, .stack = owners_stack);
    ADD(KIND_BLAME, 2, 150 * MS, .period = 900 * MS, .address = MUTEX, .holder = 2,
        .stack = "main serve rest @usleep", .state = BLAME_SLEEPING);
    for (uint64_t i = 0; i < unseen_waits; i++)
        ADD(KIND_BLOCKED, 20 + i, 100 * MS, (11 + i) * MS);
}

TEST(a_queue_that_moves_on_unseen_is_no_stall) {
    add_pause(0, NULL);
    assert_verdict("stall");
    add_pause(20, NULL);
    assert_verdict("lock-contention");
    add_pause(20, "main serve rest @usleep");
    assert_verdict("stall");
}

TEST(a_thread_that_keeps_a_lock_which_it_also_queues_for_causes_no_stall) {
    for (uint64_t waiters = 2; waiters <= 3; waiters++) {
        begin();
        add_spread(KIND_CLOCK, 200, 200, (struct happening){3, .stack = "main serve work"});
        for (uint64_t thread = 1; thread <= waiters; thread++) {
            if (thread != 3)
                ADD(KIND_BLOCKED, thread, 0, 200 * MS + thread, .address = MUTEX,
                    .flags = FLAG_WAIT, .stack = "main serve");
            SPREAD(KIND_BLOCKED, 100, thread, 200 * MS, 3 * MS, .address = MUTEX,
                   .flags = FLAG_WAIT, .stack = "main serve");
        }
        assert_verdict(waiters == 2 ? "stall" : "lock-contention");
    }
}

static void add_crowd(size_t signals, uint64_t in_kernel) {
    begin();
    fact_set_number(catalog, FACT_MISSED_CPU, in_kernel * MS);
    SPREAD(KIND_CLOCK, 500, .stack = "main work");
    SPREAD(KIND_CLOCK, 1, .stack = "main post @pthread_cond_broadcast");
    SPREAD(KIND_CLOCK, signals, .stack = "main post @pthread_cond_signal");
    for (uint64_t thread = 2; thread < 22; thread++) {
        SPREAD(KIND_CLOCK, 2, thread, .stack = "main next_job @pthread_cond_wait");
        SPREAD(KIND_BLOCKED, 10, thread, .length = MS / 5, .period = 100, .address = CONDITION,
               .stack = "main next_job", .wait_kind = WAIT_CONDITION);
        SPREAD(KIND_BLOCKED, 10, thread, .length = MS / 5, .period = 350);
    }
}

TEST(without_wakers_a_storm_is_told_by_its_cost_and_by_the_lack_of_signals) {
    add_crowd(1, 400);
    assert_verdict("wake-storm");
    assert_contains(SUMMARY, "some 90,000 times");
    assert_contains(SUMMARY, "broadcast, called by post");
    add_crowd(15, 400);
    assert_verdict("wake-ups?");
    add_crowd(1, 40);
    assert_verdict("");
}

static void add_pollers(size_t work) {
    begin();
    fact_set_text(catalog, FACT_WAKERS, "kernel");
    SPREAD(KIND_CLOCK, 50, .flags = FLAG_KERNEL, .stack = "main post @write", .call = "write");
    for (uint64_t thread = 2; thread < 12; thread++) {
        SPREAD(KIND_CLOCK, work, thread, .stack = "main work");
        SPREAD(KIND_CLOCK, 22, thread, .flags = FLAG_KERNEL, .stack = "main next @poll",
               .call = "poll");
        SPREAD(KIND_BLOCKED, 100, thread, .length = 9 * MS, .stack = "main next @poll",
               .call = "poll");
        SPREAD(KIND_WAKE, 100, .waiter = thread, .stack = "main post @write",
               .waiter_stack = "main next @poll");
    }
}

TEST(a_storm_explains_the_call_that_its_threads_sleep_in_unless_they_mostly_work) {
    add_pollers(30);
    assert_verdict("wake-storm");
    add_pollers(70);
    assert_verdict("system-call");
}

static void add_writers(uint64_t in_kernel) {
    begin();
    fact_set_number(catalog, FACT_MISSED_CPU, in_kernel * MS);
    for (uint64_t thread = 1; thread <= 4; thread++) {
        SPREAD(KIND_CLOCK, 50, thread, .stack = "main work");
        SPREAD(KIND_BLOCKED, 300, thread, .length = MS, .stack = "main save @pwrite64",
               .call = "pwrite64");
    }
}

TEST(sleeps_in_a_write_are_for_a_lock_if_the_kernel_is_busy_and_else_for_the_disk) {
    add_writers(1500);
    assert_verdict("kernel-lock");
    assert_contains(SUMMARY, "called by save");
    add_writers(100);
    assert_verdict("blocked");
}

TEST(calls_that_queue_on_a_descriptor_are_a_kernel_lock_if_they_are_most_calls) {
    for (size_t queuing = 10; queuing <= 40; queuing += 30) {
        begin();
        for (uint64_t thread = 1; thread <= 2; thread++) {
            SPREAD(KIND_CLOCK, queuing, thread, .period = 20 * MS, .lock = KERNEL_LOCK_PIPE,
                   .flags = FLAG_KERNEL | FLAG_ESTIMATED, .stack = "main get @read",
                   .call = "read");
            SPREAD(KIND_CLOCK, 50 - queuing, thread, .period = 20 * MS,
                   .flags = FLAG_KERNEL | FLAG_ESTIMATED, .stack = "main get @read",
                   .call = "read");
        }
        assert_verdict(queuing == 40 ? "kernel-lock" : "system-call");
    }
}

// Four threads read at one place, and each is woken by the next.
static void add_readers(const char *reading, const char *blamed) {
    begin();
    if (blamed)
        fact_set_text(catalog, FACT_WAKERS, "kernel");
    for (uint64_t thread = 1; thread <= 4; thread++) {
        uint64_t next = thread % 4 + 1;
        SPREAD(KIND_CLOCK, 250, thread, .stack = "main serve work");
        SPREAD(KIND_BLOCKED, 100, thread, .length = 7 * MS, .stack = reading, .call = "read");
        if (!blamed)
            continue;
        SPREAD(KIND_WAKE, 100, next, .waiter = thread, .holder = next, .stack = "main give",
               .waiter_stack = reading);
        SPREAD(KIND_BLAME, 100, next, .period = 6 * MS, .holder = next, .stack = blamed,
               .waiter_stack = reading);
    }
}

TEST(threads_are_blocked_by_a_peer_only_while_it_works) {
    add_readers("main take_turn @read", "main serve work");
    assert_verdict("blocked");
    add_readers("main take_turn @read", "main take_turn @read");
    assert_verdict("");
    add_readers("main idle @read", "main serve work");
    assert_verdict("");
    add_readers("main take_turn @read", NULL);
    assert_verdict("sleeps in reads?");
}

TEST(a_client_waits_for_its_reply_and_a_server_for_work) {
    add_readers("main serve ask @read", NULL);
    SPREAD(KIND_CLOCK, 5, .flags = FLAG_KERNEL, .stack = "main serve ask @write", .call = "write");
    assert_verdict("blocked");
    assert_contains(diagnosis.findings.items[0].advice.bytes, "until its answer comes");
    add_readers("main serve next @read", NULL);
    SPREAD(KIND_CLOCK, 5, .flags = FLAG_KERNEL, .stack = "main serve reply @write",
           .call = "write");
    assert_verdict("sleeps in reads?");
}

TEST(a_reader_with_too_few_samples_to_show_a_send_is_not_judged) {
    for (size_t samples = 5; samples <= 50; samples *= 10) {
        add_readers("main serve ask @read", NULL);
        fact_set_text(catalog, FACT_WAKERS, "kernel");
        SPREAD(KIND_CLOCK, samples, .flags = FLAG_KERNEL, .stack = "main serve ask @read",
               .call = "read");
        assert_verdict(samples == 5 ? "sleeps in reads?" : "");
    }
}

TEST(sleeps_that_are_not_judged_have_their_time_and_no_share) {
    add_readers("main serve next @read", NULL);
    assert_verdict("sleeps in reads?");
    ARRAY_EACH(entry, &diagnosis.unjudged)
        if (!strcmp(entry->what, "sleeps in reads")) {
            assert_contains(entry->why, "slept 2.80 s");
            assert_float_equal(entry->share, 0, 0);
        }
}

// 300 faults are sampled until some time, of which the last third stand for a hundred each.
static void add_faults(uint64_t until, uint64_t rounds) {
    begin();
    add_spread(
        KIND_CLOCK, 400, until,
        (struct happening){.flags = FLAG_KERNEL, .stack = "main step fill", .call = PAGE_FAULT});
    SPREAD(KIND_CLOCK, 500, .stack = "main work");
    for (uint64_t i = 0, faults = 0; i < 300; i++) {
        uint64_t period = i < 200 ? 1 : 100;
        faults += period;
        ADD(KIND_FAULT, .time = i * until * MS / 300, .period = period,
            .address = 0x10000000 + faults % (10240 / rounds) * 4096);
    }
}

TEST(memory_that_is_touched_once_at_the_start_is_no_churn) {
    add_faults(450, 1);
    assert_verdict("");
    add_faults(RUN, 1);
    assert_verdict("page-churn");
    assert_contains(SUMMARY, "for the first time");
    add_faults(450, 20);
    assert_verdict("page-churn");
    assert_contains(SUMMARY, "again and again");
    assert_contains(SUMMARY, "called by step");
}

TEST(a_loop_that_pauses_in_another_function_spins_on_its_own_word) {
    begin();
    for (uint64_t thread = 1; thread <= 2; thread++) {
        SPREAD(KIND_CLOCK, 400, thread, .flags = FLAG_SPIN, .stack = "main add relax");
        SPREAD(KIND_CLOCK, 400, thread, thread, .address = WORD, .stack = "main add",
               .access = ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC);
    }
    assert_verdict("spin");
    assert_int_equal(diagnosis.findings.items[0].address.number, WORD);
}

static void add_readers_of_lock(const char *reading) {
    begin();
    for (uint64_t thread = 1; thread <= 2; thread++) {
        SPREAD(KIND_CLOCK, 500, thread, thread, .address = WORD,
               .stack = "main get @pthread_rwlock_rdlock",
               .access = ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC);
        SPREAD(KIND_CLOCK, 400, thread, thread + MS, .address = WORD + 24, .stack = reading,
               .access = ACCESS_LOAD);
    }
}

TEST(the_words_of_one_lock_share_no_line_falsely) {
    add_readers_of_lock("main get @pthread_rwlock_unlock");
    assert_verdict("true-sharing");
    add_readers_of_lock("main check");
    assert_verdict("true-sharing, false-sharing");
}

TEST(a_lock_that_only_readers_take_is_theirs_though_most_time_goes_on_releasing_it) {
    for (size_t writing = 0; writing <= 100; writing += 100) {
        begin();
        for (uint64_t thread = 1; thread <= 2; thread++) {
            struct happening sample = {thread, .address = WORD,
                                       .access = ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC};
            for (size_t i = 0; i < 500; i++) {
                size_t choice = hash_number(2 * i + thread) % 500;
                sample.time = 2 * i * MS + thread;
                sample.stack = choice < 100             ? "main get @pthread_rwlock_rdlock"
                               : choice < 100 + writing ? "main set @pthread_rwlock_wrlock"
                                                        : "main get @pthread_rwlock_unlock";
                add_event(KIND_CLOCK, &sample);
            }
        }
        assert_verdict(writing ? "lock-contention" : "true-sharing");
    }
}

TEST(an_imbalance_names_the_slowest_threads_code) {
    begin();
    SPREAD(KIND_CLOCK, 900, 1, .stack = "main draw");
    SPREAD(KIND_CLOCK, 200, 2, .stack = "main draw");
    SPREAD(KIND_BLOCKED, 100, 2, .length = 7 * MS, .address = WORD, .flags = FLAG_WAIT,
           .stack = "main meet", .wait_kind = WAIT_BARRIER);
    assert_verdict("imbalance");
    assert_contains(SUMMARY, "most of it in draw");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            taking_a_mutex_again_after_a_condition_is_contention_only_if_it_takes_long),
        cmocka_unit_test(a_few_sampled_waits_prove_nothing),
        cmocka_unit_test(sleeps_without_a_stack_are_like_the_threads_others_or_are_not_judged),
        cmocka_unit_test(a_queue_that_moves_on_unseen_is_no_stall),
        cmocka_unit_test(a_thread_that_keeps_a_lock_which_it_also_queues_for_causes_no_stall),
        cmocka_unit_test(without_wakers_a_storm_is_told_by_its_cost_and_by_the_lack_of_signals),
        cmocka_unit_test(
            a_storm_explains_the_call_that_its_threads_sleep_in_unless_they_mostly_work),
        cmocka_unit_test(
            sleeps_in_a_write_are_for_a_lock_if_the_kernel_is_busy_and_else_for_the_disk),
        cmocka_unit_test(calls_that_queue_on_a_descriptor_are_a_kernel_lock_if_they_are_most_calls),
        cmocka_unit_test(threads_are_blocked_by_a_peer_only_while_it_works),
        cmocka_unit_test(a_client_waits_for_its_reply_and_a_server_for_work),
        cmocka_unit_test(a_reader_with_too_few_samples_to_show_a_send_is_not_judged),
        cmocka_unit_test(sleeps_that_are_not_judged_have_their_time_and_no_share),
        cmocka_unit_test(memory_that_is_touched_once_at_the_start_is_no_churn),
        cmocka_unit_test(a_loop_that_pauses_in_another_function_spins_on_its_own_word),
        cmocka_unit_test(the_words_of_one_lock_share_no_line_falsely),
        cmocka_unit_test(
            a_lock_that_only_readers_take_is_theirs_though_most_time_goes_on_releasing_it),
        cmocka_unit_test(an_imbalance_names_the_slowest_threads_code),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    diagnosis_deinit(&diagnosis);
    return failed;
}
