// Processes, threads and mappings, as an import reports them.
#include "support/unit.h"

#include "base/text.h"
#include "program/data/data.h"
#include "program/process/space.h"
#include "runtimes/runtimes.h"

#include <linux/perf_event.h>

enum {
    PAGE = 4096
};

static struct catalog *catalog;
static struct program *program;

static int set_up(void **state __attribute__((unused))) {
    catalog = catalog_create();
    program = program_create(
        &(struct program_options){catalog, .architecture = "x86_64", .runtimes = runtimes});
    return 0;
}

static int tear_down(void **state __attribute__((unused))) {
    program_destroy(program);
    catalog_destroy(catalog);
    return 0;
}

static const struct thread_row *row_of(const struct thread *thread) {
    return catalog_thread(catalog, thread_id(thread));
}

static void map(uint32_t pid, uint64_t start, uint64_t end, uint64_t offset, const char *path) {
    struct mapping_report report = {
        .start = start, .end = end, .offset = offset, .executable = true, .path = path};
    program_map(program, pid, &report, 0);
}

static struct event data_at(struct thread *thread, uint64_t address) {
    struct event event = {0};
    event_set(&event, COLUMN_VADDR, address);
    thread_name_data(thread, NULL, &event);
    return event;
}

static const char *region_at(struct thread *thread, uint64_t address) {
    struct event event = data_at(thread, address);
    return catalog_region(catalog,
                          catalog_datum(catalog, event_get(&event, COLUMN_DATUM, 0))->region)
        ->name;
}

static void assert_stack(struct thread *thread, struct stack_sample sample, const char *expected) {
    struct event event = {0};
    AUTO_TEXT struct text names = {0};
    thread_name_stack(thread, &sample, &event);
    for (uint64_t id = event_get(&event, COLUMN_STACK, 0); id;
         id = catalog_stack(catalog, id)->caller) {
        uint64_t frame =
            catalog_instruction(catalog, catalog_stack(catalog, id)->instruction)->frame;
        text_format(&names, "%s%s", names.length ? " " : "",
                    catalog_function(catalog, catalog_frame(catalog, frame)->function)->name);
    }
    assert_string_equal(text_string(&names), expected);
}

TEST(threads_are_numbered_in_order_of_creation_and_inherit_names) {
    program_exec(program, 10, 10, "server", 1);
    struct thread *first = program_fork(program, 10, 10, 10, 30, 2);
    program_rename(program, 10, 30, "worker");
    struct thread *second = program_fork(program, 10, 30, 10, 20, 3);
    assert_int_equal(row_of(program_thread(program, 10, 10, 4))->thrid, 1);
    assert_int_equal(row_of(first)->thrid, 2);
    assert_int_equal(row_of(second)->thrid, 3);
    assert_string_equal(row_of(second)->name, "worker");
    assert_string_equal(catalog_process(catalog, row_of(second)->process)->name, "server");
}

TEST(a_reused_id_is_a_new_thread) {
    uint64_t old = thread_id(program_fork(program, 10, 10, 10, 11, 1));
    program_exit(program, 10, 11, 5);
    assert_int_equal(thread_id(program_thread(program, 10, 11, 4)), old);
    assert_int_not_equal(thread_id(program_fork(program, 10, 10, 10, 11, 9)), old);
    assert_int_equal(catalog_thread(catalog, old)->ended, 5);
}

TEST(a_sample_that_overtakes_its_fork_makes_no_second_thread) {
    map(10, PAGE, 2 * PAGE, 0, "//anon");
    struct thread *early = program_thread(program, 20, 20, 7);
    assert_ptr_equal(program_fork(program, 10, 10, 20, 20, 6), early);
    assert_int_equal(row_of(early)->started, 6);
    assert_true(space_holds(thread_space(early), PAGE));
}

TEST(fork_copies_the_space_and_exec_empties_it) {
    map(10, PAGE, 2 * PAGE, 0, "/lib/a");
    struct thread *parent = program_thread(program, 10, 10, 0);
    struct thread *child = program_fork(program, 10, 10, 20, 20, 1);
    struct thread *helper = program_fork(program, 20, 20, 20, 21, 2);
    uint64_t forked = space_id(thread_space(child));
    assert_int_not_equal(forked, space_id(thread_space(parent)));
    assert_true(space_holds(thread_space(child), PAGE));
    program_exec(program, 20, 20, "other", 3);
    assert_int_not_equal(space_id(thread_space(child)), forked);
    assert_false(space_holds(thread_space(child), PAGE));
    assert_true(space_holds(thread_space(parent), PAGE));
    assert_true(thread_has_ended(helper));
    assert_false(thread_has_ended(child));
}

TEST(exec_by_a_later_thread_keeps_the_process) {
    uint64_t process = row_of(program_thread(program, 10, 10, 0))->process;
    program_fork(program, 10, 10, 10, 11, 1);
    program_exit(program, 10, 10, 2);
    program_exec(program, 10, 10, "next", 3);
    program_forget_ended(program, 100);
    struct thread *thread = program_find_thread(program, 10);
    assert_false(thread_has_ended(thread));
    assert_int_equal(row_of(thread)->process, process);
    assert_null(program_find_thread(program, 11));
}

TEST(ended_processes_and_their_files_are_given_back) {
    for (uint32_t pid = 100; pid < 1100; pid++) {
        program_fork(program, 1, 1, pid, pid, pid);
        AUTO_FREE char *path = format_string("/nowhere/%u", pid);
        map(pid, PAGE, 2 * PAGE, 0, path);
        program_exit(program, pid, pid, pid + 1);
    }
    program_forget_ended(program, 1100);
    assert_int_equal(program->all_processes.count, 1);
    assert_int_equal(program->modules.all.count, 1);
    assert_non_null(program_find_thread(program, 1099));
}

TEST(mappings_agree_with_a_table_of_pages) {
    enum {
        PAGES = 64
    };
    uint64_t offsets[PAGES] = {0}, seed = 6; // 0 for a page that is not mapped
    struct thread *thread = program_thread(program, 10, 10, 0);
    for (uint64_t round = 1; round <= 2000; round++) {
        uint64_t first = random_below(&seed, PAGES);
        uint64_t end = first + 1 + random_below(&seed, min_u64(PAGES - first, 12));
        map(10, first * PAGE, end * PAGE, round << 20, "/nowhere/file");
        for (uint64_t page = first; page < end; page++)
            offsets[page] = (round << 20) + (page - first) * PAGE;
        for (uint64_t page = 0; page < PAGES; page++) {
            struct event event = data_at(thread, page * PAGE);
            const struct mapping_row *row =
                catalog_mapping(catalog, event_get(&event, COLUMN_MAPPING, 0));
            assert_int_equal(row->end ? row->offset + page * PAGE - row->start : 0, offsets[page]);
        }
    }
}

TEST(regions_follow_mappings_and_stack_pointers) {
    map(10, 0x10000, 0x20000, 0, "[heap]");
    map(10, 0x30000, 0x40000, 0, "//anon");
    map(10, 0x50000, 0x60000, 0, "/data/table (deleted)");
    map(10, 0x7f0000, 0x800000, 0, "[stack]");
    struct thread *first = program_thread(program, 10, 10, 0);
    struct thread *second = program_fork(program, 10, 10, 10, 11, 0);
    thread_set_stack(second, 0x38000, 0x40000);
    assert_string_equal(region_at(first, 0x10008), "heap");
    assert_string_equal(region_at(first, 0x30008), "anonymous");
    assert_string_equal(region_at(first, 0x38008), "stack of thread 11");
    assert_string_equal(region_at(first, 0x50008), "/data/table");
    assert_string_equal(region_at(second, 0x7f0008), "stack of thread 10");
    assert_string_equal(region_at(first, 0xffff888000000000), "kernel");
    assert_string_equal(region_at(first, 0x7e0008), "");
    uint64_t registers[9] = {[7] = 0x7e0000, [8] = 0x50000}; // the stack has grown
    assert_stack(first, (struct stack_sample){.user = {registers, 0x180}}, "table+0x0");
    assert_string_equal(region_at(second, 0x7e0008), "stack of thread 10");
}

TEST(a_ready_made_chain_joins_kernel_and_user_frames_and_drops_the_agent) {
    map(10, 0x10000, 0x20000, 0x1000, "/nowhere/app");
    map(10, 0x30000, 0x40000, 0, "/nowhere/libmobj-agent.so");
    struct thread *thread = program_thread(program, 10, 10, 0);
    uint64_t chain[] = {PERF_CONTEXT_KERNEL,
                        0xffffffff81000010,
                        0xffffffff81000021,
                        PERF_CONTEXT_USER,
                        0x10010,
                        0x30021,
                        0x10031,
                        0xdead0000,
                        0x10041};
    assert_stack(thread, (struct stack_sample){chain[1], .chain = chain, .chain_length = 7},
                 "[kernel]+0xffffffff81000010 [kernel]+0xffffffff81000020 app+0x1010 app+0x1030");
    assert_stack(thread, (struct stack_sample){0x1000c, .chain = chain + 3, .chain_length = 6},
                 "app+0x100c app+0x1030 " CUT_OFF_FUNCTION);
    assert_stack(
        thread,
        (struct stack_sample){.chain = chain + 5, .chain_length = 2, .starts_at_return = true},
        "app+0x1030");
}

TEST(frame_pointers_lead_through_code_without_rules_and_never_loop) {
    map(10, 0x10000, 0x20000, 0, "/nowhere/app");
    struct thread *thread = program_thread(program, 10, 10, 0);
    uint64_t stack[] = {0x9010, 0x10021, 0x9000, 0x10031};
    uint64_t registers[9] = {[6] = 0x9000, [7] = 0x9000, [8] = 0x10010};
    struct stack_sample sample = {.user = {registers, 0x1c0, (uint8_t *)stack, sizeof stack}};
    assert_stack(thread, sample, "app+0x10 app+0x20 app+0x30 " CUT_OFF_FUNCTION);
    sample.user.stack_size -= 1;
    assert_stack(thread, sample, "app+0x10 app+0x20 " CUT_OFF_FUNCTION);
}

TEST(names_are_demangled_and_lose_the_suffixes_of_clones) {
    static const char *const names[][2] = {
        {"_ZN4shop5Stock4takeEi", "shop::Stock::take"},
        {"_ZN4shop5Stock4takeEi.constprop.0.isra.0", "shop::Stock::take"},
        {"_ZNSt6vectorIiSaIiEE5clearEv", "std::vector<int, std::allocator<int> >::clear"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs1234_7mycrate4work", "mycrate::work"},
        {"parse.cold", "parse"},
        {"count.12", "count"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"runtime.mallocgc", "runtime.mallocgc"},
        {"_Znonsense", "_Znonsense"},
        {".", "."},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *name = readable_name(names[i][0]);
        assert_string_equal(name, names[i][1]);
    }
}

TEST(allocator_wrappers_are_told_from_their_callers) {
    static const char *const wrappers[] = {"operator new[]",
                                           "xmalloc",
                                           "g_malloc0_n",
                                           "PyMem_RawCalloc",
                                           "sqlite3MallocZero",
                                           "Pool::operator new",
                                           "strdup",
                                           "std::vector<int>::resize",
                                           "alloc::raw_vec::finish_grow"};
    static const char *const callers[] = {"main", "malloc_test", "allocate_counters", "new_node",
                                          ""};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        assert_true(ASK_RUNTIMES(runtimes, is_allocator, wrappers[i]));
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        assert_false(ASK_RUNTIMES(runtimes, is_allocator, callers[i]));
}

static uint64_t stack_in(uint64_t caller, const char *module, const char *function,
                         const char *source) {
    uint64_t module_id = catalog_intern_module(catalog, &(struct module_row){module});
    struct line_row line = {catalog_intern_source(catalog, &(struct source_row){source}), 1};
    struct frame_row frame = {
        catalog_intern_function(catalog, &(struct function_row){module_id, function}),
        catalog_intern_line(catalog, &line)};
    struct instruction_row instruction = {module_id,
                                          .frame = catalog_intern_frame(catalog, &frame)};
    return catalog_intern_stack(
        catalog, &(struct stack_row){caller, catalog_intern_instruction(catalog, &instruction)});
}

static bool is_advised(uint64_t stack, const char *words) {
    AUTO_TEXT struct text advice = {0};
    return add_runtime_advice(catalog, stack, &(struct advice_request){REMEDY_SEPARATE, 128, true},
                              &advice) &&
           strstr(advice.bytes, words);
}

TEST(advice_is_in_the_language_of_the_innermost_frame_that_has_one) {
    uint64_t c = stack_in(0, "/bin/a", "main", "/src/a.c"),
             cxx = stack_in(c, "/bin/a", "f", "/src/b.cpp");
    assert_false(is_advised(c, "")); // C's words are the findings' own
    assert_true(is_advised(cxx, "alignas(128), which new"));
    assert_true(is_advised(stack_in(cxx, "/bin/a", "b::g", "/src/lib.rs"), "repr(align(128))"));
    assert_true(is_advised(stack_in(c, "/bin/a", "main._omp_fn.0", "/src/b.cpp"), "reduction"));
    assert_true(is_advised(stack_in(cxx, "/lib/libc.so.6", "memcpy", "memcpy.S"), "which new"));
}

#define WITH_PROGRAM(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PROGRAM(advice_is_in_the_language_of_the_innermost_frame_that_has_one),
        WITH_PROGRAM(threads_are_numbered_in_order_of_creation_and_inherit_names),
        WITH_PROGRAM(a_reused_id_is_a_new_thread),
        WITH_PROGRAM(a_sample_that_overtakes_its_fork_makes_no_second_thread),
        WITH_PROGRAM(fork_copies_the_space_and_exec_empties_it),
        WITH_PROGRAM(exec_by_a_later_thread_keeps_the_process),
        WITH_PROGRAM(ended_processes_and_their_files_are_given_back),
        WITH_PROGRAM(mappings_agree_with_a_table_of_pages),
        WITH_PROGRAM(regions_follow_mappings_and_stack_pointers),
        WITH_PROGRAM(a_ready_made_chain_joins_kernel_and_user_frames_and_drops_the_agent),
        WITH_PROGRAM(frame_pointers_lead_through_code_without_rules_and_never_loop),
        cmocka_unit_test(names_are_demangled_and_lose_the_suffixes_of_clones),
        cmocka_unit_test(allocator_wrappers_are_told_from_their_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
