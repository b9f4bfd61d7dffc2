// What mobj knows of the kernel and of libraries' locks by name, and its estimate of kernel time.
#include "base/clock.h"
#include "locate/naming/descriptors.h"
#include "locate/naming/kernel_time.h"
#include "runtimes/kernel/calls.h"
#include "runtimes/kernel/locks.h"
#include "runtimes/library_locks.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

TEST(a_lock_is_told_by_the_functions_that_take_it) {
    static const struct {
        enum lock_stage stage;
        enum kernel_lock lock;
        const char *stack;
    } cases[] = {
        {STAGE_WAITING, KERNEL_LOCK_FILE_POSITION,
         "mutex_spin_on_owner __mutex_lock fdget_pos ksys_read"},
        {STAGE_WAITING, KERNEL_LOCK_FILE_POSITION,
         "__schedule schedule schedule_preempt_disabled __mutex_lock __fdget_pos"},
        {STAGE_TAKING, KERNEL_LOCK_FILE_POSITION, "mutex_unlock ksys_read"},
        {STAGE_WAITING, KERNEL_LOCK_DESCRIPTOR_TABLE, "__pv_queued_spin_lock_slowpath alloc_fd"},
        {STAGE_TAKING, KERNEL_LOCK_DESCRIPTOR_TABLE, "_raw_spin_lock file_close_fd"},
        {STAGE_WAITING, KERNEL_LOCK_PIPE, "osq_lock __mutex_lock anon_pipe_write vfs_write"},
        {STAGE_WAITING, KERNEL_LOCK_FUTEX_BUCKET,
         "native_queued_spin_lock_slowpath _raw_spin_lock futex_wake"},
        {STAGE_WAITING, KERNEL_LOCK_ADDRESS_SPACE,
         "rwsem_spin_on_owner rwsem_down_write_slowpath down_write_killable do_mprotect_pkey"},
        {STAGE_WAITING, KERNEL_LOCK_PAGE_POOL,
         "queued_spin_lock_slowpath _raw_spin_lock rmqueue_bulk vma_alloc_folio"},
        {STAGE_WAITING, KERNEL_LOCK_FILE,
         "rwsem_down_write_slowpath down_write shmem_file_write_iter"},
        {STAGE_WAITING, KERNEL_LOCK_OTHER, "__mutex_lock tty_write_lock"},
        {STAGE_NO_LOCK, .stack = "_raw_spin_unlock_irqrestore try_to_wake_up rwsem_wake up_write"},
        {STAGE_NO_LOCK, .stack = "__schedule schedule futex_wait_queue futex_wait"},
        {STAGE_NO_LOCK, .stack = "handle_softirqs asm_sysvec_apic_timer_interrupt osq_lock"},
        {STAGE_NO_LOCK, .stack = ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *words = copy_string(cases[i].stack);
        const char *functions[8];
        size_t count = 0;
        for (char *rest = words; rest && *rest;)
            functions[count++] = strsep(&rest, " ");
        struct kernel_lock_use use = kernel_lock_use_of(functions, count);
        if (use.stage != cases[i].stage ||
            (use.stage != STAGE_NO_LOCK && use.lock != cases[i].lock))
            fail_msg("%s", cases[i].stack);
    }
    for (enum kernel_lock lock = 0; lock < KERNEL_LOCK_COUNT; lock++)
        assert_true(kernel_lock_words(lock)->advice && kernel_lock_names[lock].label);
}

TEST(a_call_has_one_name_however_it_is_found) {
    assert_string_equal(call_of_number(SYS_fstat), "fstat");
    assert_string_equal(call_of_kernel_function("__x64_sys_newfstat"), "fstat");
    assert_string_equal(call_of_kernel_function("__arm64_sys_newfstatat"), "newfstatat");
    assert_string_equal(call_of_number(455), "futex_wait");
    assert_string_equal(call_of_kernel_function("ksys_read"), "read");
    assert_string_equal(call_of_wrapper("__GI___read_nocancel"), "read");
    assert_string_equal(call_of_wrapper("syscall.Read"), "read");
    assert_null(call_of_number(UINT64_MAX));
    assert_null(call_of_kernel_function("vfs_read"));
    assert_null(call_of_wrapper("fread"));
}

TEST(only_some_results_mean_that_nothing_was_found) {
    assert_true(call_found_nothing("recvfrom", -EAGAIN) && call_found_nothing("epoll_wait", 0));
    assert_false(call_found_nothing("read", 0) || call_found_nothing("epoll_wait", 1));
    assert_false(call_found_nothing("futex", -EAGAIN));
}

TEST(wrappers_of_a_lock_are_told_from_its_users) {
    static const char *const wrappers[] = {
        "rocksdb::port::Mutex::Lock",
        "rocksdb::MutexLock::MutexLock",
        "rocksdb::port::CondVar::Wait",
        "rocksdb::InstrumentedMutex::LockInternal",
        "uv_mutex_lock",
        "rocksdb::port::Mutex::Unlock",
        "LWLockAcquire",
        "sqlite3_mutex_enter",
        "ScopedLock<Mutex>::ScopedLock",
        "sync.(*Mutex).lockSlow",
    };
    static const char *const users[] = {
        "lock_global",
        "lock_accounts",
        "hold_lock",
        "run_lock",
        "BlockQueue::Wait",
        "update_under_lock",
        "block",
        "Clock::read",
        "Queue::wait",
        "await_mutex",
        "wait_for_work",
        "Mutex::operator()",
        "",
    };
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (!only_takes_lock(wrappers[i]))
            fail_msg("%s", wrappers[i]);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        if (only_takes_lock(users[i]))
            fail_msg("%s", users[i]);
}

TEST(a_librarys_function_has_the_name_that_the_user_wrote) {
    assert_string_equal(public_name_of("__GI___libc_malloc"), "malloc");
    assert_string_equal(public_name_of("__localtime_r"), "localtime_r");
    assert_string_equal(public_name_of("_IO_new_fclose"), "fclose");
    assert_string_equal(public_name_of("__memset_avx2_unaligned"), "memset");
    assert_string_equal(public_name_of("__cxa_throw"), "__cxa_throw");
    assert_string_equal(library_lock_in("operator new")->trial, "arenas");
    assert_null(library_lock_in("pthread_mutex_lock"));
}

enum {
    TID = 7,
    FAULT_COST = 1000
};

static void switch_at(struct kernel_time *estimate, uint64_t ms, bool is_out) {
    kernel_time_follow(estimate, ENTRY_SWITCH, ms * MILLISECOND,
                       &(struct context_switch){.tid = TID, .is_out = is_out});
}

static struct sighting seen_at(uint64_t ms, uint64_t period) {
    struct sighting sighting = {.tid = TID, .time = ms * MILLISECOND};
    event_set(&sighting.event, COLUMN_PERIOD, period);
    return sighting;
}

// Both return ms of kernel time.
static uint64_t sample_at(struct kernel_time *estimate, uint64_t ms, bool is_at_return) {
    struct sighting sample = seen_at(ms, MILLISECOND);
    return kernel_time_at_sample(estimate, &sample, is_at_return) / MILLISECOND;
}

static uint64_t faults_at(struct kernel_time *estimate, uint64_t ms, uint64_t count) {
    struct sighting fault = seen_at(ms, count);
    return kernel_time_at_fault(estimate, &fault) / MILLISECOND;
}

#define ESTIMATE CLEANUP(kernel_time_deinit) struct kernel_time estimate = {FAULT_COST, 1, 1}

TEST(time_on_the_cpu_without_samples_goes_to_the_next_return) {
    ESTIMATE;
    switch_at(&estimate, 1, false);
    for (uint64_t ms = 2; ms <= 10; ms++)
        assert_int_equal(sample_at(&estimate, ms, true), 0);
    assert_int_equal(sample_at(&estimate, 15, false), 0);
    switch_at(&estimate, 20, true);
    switch_at(&estimate, 500, false);
    assert_int_equal(sample_at(&estimate, 503, true), 4 + 5 + 2 - 1); // one tick may be on its way
    assert_int_equal(sample_at(&estimate, 504, true), 0);
    assert_int_equal(sample_at(&estimate, 2000, true), 99);
}

TEST(faults_take_their_cost_and_no_more_than_is_missing) {
    ESTIMATE;
    switch_at(&estimate, 1, false);
    assert_int_equal(faults_at(&estimate, 21, 5000), 5);
    assert_int_equal(faults_at(&estimate, 22, 50000), 15);
    assert_int_equal(sample_at(&estimate, 23, true), 0);
}

TEST(a_gap_in_the_records_is_no_kernel_time) {
    ESTIMATE;
    switch_at(&estimate, 1, false);
    kernel_time_follow(&estimate, ENTRY_LOST, 0, &(uint64_t){1});
    assert_int_equal(sample_at(&estimate, 50, true), 0);
    kernel_time_follow(&estimate, ENTRY_SWITCH_WINDOW, 50 * MILLISECOND, &(uint64_t){0});
    assert_int_equal(sample_at(&estimate, 90, true), 0);
    kernel_time_follow(&estimate, ENTRY_SWITCH_WINDOW, 100 * MILLISECOND, &(uint64_t){3});
    switch_at(&estimate, 110, false);
    assert_int_equal(sample_at(&estimate, 115, true), 3 * 4 - 1);
}

TEST(a_gap_in_the_clock_is_no_kernel_time) {
    ESTIMATE;
    switch_at(&estimate, 1, false);
    kernel_time_follow(&estimate, ENTRY_CLOCK_WINDOW, 6 * MILLISECOND, &(uint64_t){0});
    kernel_time_follow(&estimate, ENTRY_CLOCK_WINDOW, 60 * MILLISECOND, &(uint64_t){3});
    assert_int_equal(sample_at(&estimate, 64, true), 5 + 3 * 4 - 1 - 1);
}

// A sample every 10 ms for half a second, on the two descriptors in turn.
static enum kernel_lock lock_after_uses(int first, int second, const char *call, uint64_t cpus) {
    CLEANUP(descriptors_deinit) struct descriptors descriptors = {0};
    enum kernel_lock lock = KERNEL_LOCK_COUNT;
    for (uint64_t i = 0; i < 50; i++)
        lock = descriptors_add_use(
            &descriptors, (struct descriptor_use){getpid(), i % 2 ? first : second, call,
                                                  10 * i * MILLISECOND, 10 * cpus * MILLISECOND});
    return lock;
}

TEST(calls_that_keep_more_than_a_cpu_busy_on_one_descriptor_queue_for_its_lock) {
    int ends[2], file = open("/proc/self/exe", O_RDONLY), again = open("/proc/self/exe", O_RDONLY);
    int device = open("/dev/null", O_RDONLY);
    assert_false(pipe(ends));
    assert_int_equal(lock_after_uses(file, file, "read", 2), KERNEL_LOCK_FILE_POSITION);
    assert_int_equal(lock_after_uses(ends[0], ends[1], "write", 2), KERNEL_LOCK_PIPE);
    assert_int_equal(lock_after_uses(file, file, "read", 1), KERNEL_LOCK_COUNT);
    assert_int_equal(lock_after_uses(file, again, "read", 2), KERNEL_LOCK_COUNT);
    assert_int_equal(lock_after_uses(file, file, "pread64", 2), KERNEL_LOCK_COUNT);
    assert_int_equal(lock_after_uses(device, device, "read", 2), KERNEL_LOCK_COUNT);
    assert_false(close(ends[0]) | close(ends[1]) | close(file) | close(again) | close(device));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_is_told_by_the_functions_that_take_it),
        cmocka_unit_test(a_call_has_one_name_however_it_is_found),
        cmocka_unit_test(only_some_results_mean_that_nothing_was_found),
        cmocka_unit_test(wrappers_of_a_lock_are_told_from_its_users),
        cmocka_unit_test(a_librarys_function_has_the_name_that_the_user_wrote),
        cmocka_unit_test(time_on_the_cpu_without_samples_goes_to_the_next_return),
        cmocka_unit_test(faults_take_their_cost_and_no_more_than_is_missing),
        cmocka_unit_test(calls_that_keep_more_than_a_cpu_busy_on_one_descriptor_queue_for_its_lock),
        cmocka_unit_test(a_gap_in_the_records_is_no_kernel_time),
        cmocka_unit_test(a_gap_in_the_clock_is_no_kernel_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
