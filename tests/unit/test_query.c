// Metrics, defaults, order, limits and notes, on experiments small enough to work out by hand.
#include "base/clock.h"
#include "query/groups/free_memory.h"
#include "query/run/kept_groups.h"
#include "query/run/scan.h"
#include "store/clip.h"
#include "store/facts.h"
#include "support/made_up_experiment.h"
#include "support/unit.h"
#include "views/layout.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define OPEN(names, rc)                                                                            \
    CLEANUP(analysis_cleanup) struct analysis *analysis = open_experiments(names, rc)
#define assert_rows(wanted, ...) assert_string_equal(rows_of(analysis, QUERY(__VA_ARGS__)), wanted)
#define assert_metrics(wanted, ...)                                                                \
    assert_string_equal(metrics_of(analysis, QUERY(__VA_ARGS__)), wanted)
#define assert_note(part, ...) assert_contains(notes_of(analysis, QUERY(__VA_ARGS__)), part)
#define assert_no_notes(...) assert_string_equal(notes_of(analysis, QUERY(__VA_ARGS__)), "")
#define assert_refused(part, ...)                                                                  \
    assert_fails(query_run(analysis, &QUERY(__VA_ARGS__), &(struct table){0}), part)

// clang-format off
#define LOAD_AT(address) {COLUMN_ACCESS, ACCESS_LOAD}, {COLUMN_VADDR, address}
#define WAIT_ON(address, kind, slice, whole)                                                       \
    {COLUMN_FLAGS, FLAG_WAIT}, {COLUMN_VADDR, address}, {COLUMN_WAIT_KIND, kind},                  \
    {COLUMN_EVT_TIME, slice}, {COLUMN_WAIT_TIME, whole}
// clang-format on

static void write_server(void) {
    struct writer *writer = begin_experiment("server.mobj");
    struct catalog *catalog = writer_catalog(writer);
    fact_set_text(catalog, FACT_SYNC, "agent");
    fact_set_text(catalog, FACT_STATES, "switches");
    fact_set_text(catalog, FACT_WHY_NO_PADDR, "physical addresses need root");
    catalog_add_thread(catalog, &(struct thread_row){0, 1, 101, 2, .name = "worker"});
    add_events(writer, 3, KIND_CLOCK, LOAD_AT(0x1000), {COLUMN_PERIOD, 10}, {COLUMN_TSTAMP, SECOND},
               {COLUMN_ORIGIN, ORIGIN_EXACT});
    add_events(writer, 1, KIND_CLOCK, {COLUMN_ACCESS, ACCESS_STORE}, {COLUMN_VADDR, 0x1008},
               {COLUMN_PERIOD, 90}, {COLUMN_TSTAMP, 4 * SECOND}, {COLUMN_THREAD, 2},
               {COLUMN_ORIGIN, ORIGIN_RESAMPLED});
    add_events(writer, 2, KIND_CLOCK, {COLUMN_ACCESS, 0}, {COLUMN_PERIOD, 10},
               {COLUMN_TSTAMP, SECOND}, {COLUMN_REASON, REASON_NO_ACCESS});
    add_events(writer, 1, KIND_WAIT, WAIT_ON(0x2000, WAIT_MUTEX, 100, 100), {COLUMN_TSTAMP, 0});
    add_events(writer, 1, KIND_WAIT, WAIT_ON(0x2000, WAIT_MUTEX, 50, 150), {COLUMN_TSTAMP, 100});
    add_events(writer, 1, KIND_WAIT, WAIT_ON(0x2000, WAIT_MUTEX, 7, 7), {COLUMN_THREAD, 2});
    add_events(writer, 1, KIND_WAIT, WAIT_ON(0x3000, WAIT_CONDITION, 900, 900));
    add_events(writer, 1, KIND_BLOCKED, {COLUMN_EVT_TIME, 40}, {COLUMN_TSTAMP, 5 * SECOND});
    end_experiment(writer);
}

TEST(defaults_suit_the_object) {
    write_server();
    OPEN("server.mobj", NULL);
    assert_rows("0x1008=90,1,1; 0x1000=30,3,1; <Unknown>=0,2,1", BY("Vaddr"));
    assert_rows("0x2000=157,2,150,2", BY("Lock"));
    assert_metrics("mem cpu samples", BY("Thread"));
    assert_metrics("cpu mem samples", BY("Function"));
    assert_metrics("mem samples threads", BY("Function", "Field"));
    assert_metrics("mem samples", BY("Vaddr", "Thread"));
    assert_metrics("sync waits cpu", BY("Function"), .filter = "Lock == 0x2000");
    assert_rows("100(main)=0,0,40,0", BY("Thread"), .filter = "KIND == KIND_BLOCKED");
    assert_metrics("mem samples stores", BY("Vpage_4K"), .sort = "stores");
}

TEST(rc_files_set_the_defaults) {
    write_server();
    OPEN("server.mobj", "dmetrics e.user:E.cpu:i.cpu:samples:name\ndsort samples");
    assert_rows("0x1000=30,3; <Unknown>=20,2; 0x1008=90,1", BY("Vaddr"));
    assert_metrics("cpu i.cpu samples", BY("Function"));
    assert_metrics("sync waits longest threads", BY("Lock"));
    assert_rows("0x1008=90; 0x1000=30", BY("Vaddr"), .metrics = "mem");
}

TEST(time_runs_in_order_with_its_empty_buckets) {
    write_server();
    OPEN("server.mobj", "mobj_define Halves TSTAMP/2s");
    assert_rows("0=0; 1=5; 2=0; 3=0; 4=1; 5=0", BY("Seconds"), .metrics = "samples");
    assert_rows("2=0; 3=0", BY("Seconds"), .metrics = "samples", .offset = 2, .limit = 2);
    assert_rows("2=1; 1=0; 0=5", BY("Halves"), .metrics = "samples", .reverse = true);
    assert_rows("1=5; 2=0; 3=0; 4=1", BY("Seconds"), .metrics = "samples", .filter = "TSTAMP>0");
    assert_rows("1=5; 4=1", BY("Seconds"), .metrics = "samples", .bare = true);
    assert_rows("", BY("Seconds"), .filter = "VADDR == 1");
    assert_note("over a million", BY("TSTAMP/1000"));
}

TEST(distinct_counts_follow_the_events_that_count) {
    write_server();
    OPEN("server.mobj", NULL);
    assert_rows("0x40=4,2; <Unknown>=2,1", BY("VA_Line"), .metrics = "samples,threads");
    assert_rows("0x40=1,1", BY("VA_Line"), .metrics = "stores,threads");
}

TEST(counters_and_ratios) {
    struct writer *writer = begin_experiment("counted.mobj");
    catalog_add_counter(writer_catalog(writer), &(struct counter_row){"cycles"});
    catalog_add_counter(writer_catalog(writer), &(struct counter_row){"instructions"});
    catalog_add_counter(writer_catalog(writer), &(struct counter_row){"loads"});
    add_events(writer, 1, KIND_READING, {COLUMN_COUNTER, 3}, {COLUMN_PERIOD, 3}, {COLUMN_CPUID, 0});
    add_events(writer, 3, KIND_COUNTER, {COLUMN_COUNTER, 1}, {COLUMN_PERIOD, 9}, {COLUMN_CPUID, 0});
    add_events(writer, 1, KIND_READING, {COLUMN_COUNTER, 2}, {COLUMN_CPUID, 0});
    add_events(writer, 1, KIND_COUNTER, {COLUMN_COUNTER, 1}, {COLUMN_PERIOD, 5}, {COLUMN_CPUID, 1});
    add_events(writer, 1, KIND_COUNTER, {COLUMN_COUNTER, 2}, {COLUMN_PERIOD, 4}, {COLUMN_CPUID, 2});
    end_experiment(writer);
    OPEN("counted.mobj", NULL);
    assert_rows("0=27,9; 2=0,0; 1=nan,5", BY("CPU"), .metrics = "CPI, cycles / samples");
    assert_rows("0=9", BY("CPU"), .metrics = "cycles/loads", .limit = 1);
    assert_rows("2=0; 0=27; 1=nan", BY("CPU"), .metrics = "cpi", .reverse = true);
    assert_rows("0=-,3; 1=-,1; 2=-,1", BY("CPU"), .metrics = "sync,samples");
    assert_note("sync was not recorded: record with --sync", BY("CPU"), .metrics = "sync");
    assert_refused("did you mean cycles?", BY("CPU"), .metrics = "cycels");
    assert_refused("two metrics that are not ratios", BY("CPU"), .metrics = "cpi/samples");
    assert_refused("needs an object of the code", BY("CPU"), .metrics = "i.cpu");
    assert_refused("no inclusive form", BY("Function"), .metrics = "i.threads");
    assert_refused("is empty", BY("CPU"), .metrics = ",");
}

TEST(cpi_is_not_estimated) {
    write_server();
    OPEN("server.mobj", NULL);
    assert_rows("100(main)=-,5; 101(worker)=-,1", BY("Thread"), .metrics = "cpi,samples");
    assert_note("cpi was not recorded", BY("Thread"), .metrics = "cpi");
}

TEST(different_units_are_not_added) {
    write_server();
    struct writer *writer = begin_experiment("latency.mobj");
    fact_set_text(writer_catalog(writer), FACT_MEM_UNIT, "cycles");
    add_events(writer, 2, KIND_MEMORY, LOAD_AT(0x1000), {COLUMN_WEIGHT, 300});
    end_experiment(writer);
    OPEN("server.mobj latency.mobj", NULL);
    assert_refused("different units cannot be added", BY("Vaddr"));
    assert_refused("different units cannot be added", BY("Vaddr"), .metrics = "mem/samples");
    assert_rows("0x1000=5", BY("Vaddr"), .metrics = "samples", .limit = 1);
    assert_note("latency.mobj adds nothing", BY("Lock"));
    AUTO_TABLE struct table table = {0};
    assert_ok(query_run(analysis, &QUERY(.filter = "EXPID == 2", .metrics = "mem"), &table));
    assert_string_equal(table.metrics[0].unit, "cycles");
    assert_int_equal(table.metrics[0].total.count, 600);
}

TEST(sums_never_wrap) {
    struct writer *writer = begin_experiment("huge.mobj");
    add_events(writer, 1, KIND_MEMORY, {COLUMN_WEIGHT, UINT64_MAX}, {COLUMN_CPUID, 0});
    add_events(writer, 1, KIND_MEMORY, {COLUMN_WEIGHT, 1}, {COLUMN_CPUID, 1});
    add_events(writer, 1, KIND_MEMORY, {COLUMN_WEIGHT, 1ul << 40}, {COLUMN_PERIOD, 1ul << 24},
               {COLUMN_CPUID, 2});
    add_events(writer, 200000, KIND_MEMORY, {COLUMN_WEIGHT, 1ul << 47}, {COLUMN_CPUID, 3});
    end_experiment(writer);
    OPEN("huge.mobj", NULL);
    assert_rows("0=18446744073709551615,1", BY("CPU"), .metrics = "mem,samples",
                .filter = "CPU==0");
    assert_refused("does not fit in 64 bits", BY("CPU"), .filter = "CPU < 2");
    assert_refused("does not fit in 64 bits", BY("CPU"), .filter = "CPU == 2");
    assert_refused("does not fit in 64 bits", BY("CPU"), .filter = "CPU == 3");
}

static uint64_t add_call(struct catalog *catalog, uint64_t caller, const char *name,
                         const char *inlined) {
    uint64_t function = catalog_intern_function(catalog, &(struct function_row){1, name});
    uint64_t frame = catalog_intern_frame(catalog, &(struct frame_row){function});
    if (inlined) {
        function = catalog_intern_function(catalog, &(struct function_row){1, inlined});
        frame = catalog_intern_frame(catalog, &(struct frame_row){function, 0, frame});
    }
    uint64_t instruction = catalog_intern_instruction(
        catalog, &(struct instruction_row){1, 0x100 * frame + 0x1c, frame, 0x100 * frame, 1 << 30});
    return catalog_intern_stack(catalog, &(struct stack_row){caller, instruction});
}

TEST(inclusive_metrics_count_each_function_once) {
    struct writer *writer = begin_experiment("calls.mobj");
    struct catalog *catalog = writer_catalog(writer);
    catalog_add_module(catalog, &(struct module_row){"/bin/server", "", "it has no line tables"});
    uint64_t root = add_call(catalog, 0, "main", NULL), deep = root;
    for (int depth = 0; depth < 600; depth++) {
        AUTO_FREE char *name = format_string("step%d", depth % 300);
        deep = add_call(catalog, deep, name, NULL);
    }
    uint64_t walk = add_call(catalog, add_call(catalog, root, "walk", NULL), "walk", NULL);
    add_events(writer, 2, KIND_CLOCK, {COLUMN_STACK, walk}, {COLUMN_CPUID, 0});
    add_events(writer, 4, KIND_CLOCK, {COLUMN_STACK, add_call(catalog, walk, "walk", "hash")},
               {COLUMN_CPUID, 1});
    add_events(writer, 1, KIND_CLOCK, {COLUMN_STACK, deep}, {COLUMN_CPUID, 1});
    add_events(writer, 3, KIND_CLOCK, {COLUMN_CPUID, 1});
    end_experiment(writer);
    OPEN("calls.mobj", NULL);
    assert_rows("main=7,0; walk=6,2; hash=4,4; <Unknown>=3,3; step0=1,0", BY("Function"),
                .metrics = "i.cpu,cpu", .limit = 5);
    assert_rows("main=7,0; walk=6,6", BY("Symbol"), .metrics = "i.cpu,cpu", .limit = 2);
    assert_rows("server=7; <Unknown>=3", BY("LoadObject"), .metrics = "i.cpu");
    assert_rows("1,main=5; 1,walk=4; 1,hash=4", BY("CPU", "Function"), .metrics = "i.cpu",
                .limit = 3);
    assert_rows("walk+0x1c=4", BY("Instruction"), .metrics = "cpu", .limit = 1);
    assert_rows("hash=4; step299=1; walk=2; <Unknown>=3", BY("Function"), .metrics = "cpu",
                .sort = "name");
    assert_rows("step9=1; step10=1", BY("Function"), .metrics = "i.cpu", .sort = "name",
                .offset = 11, .limit = 2);
    assert_note("server: it has no line tables", BY("Function"));
}

static bool has_function(const struct catalog *catalog, uint64_t stack, uint64_t function) {
    for (; stack; stack = catalog_stack(catalog, stack)->caller) {
        uint64_t id =
            catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction)->frame;
        for (; id; id = catalog_frame(catalog, id)->inlined_into)
            if (catalog_frame(catalog, id)->function == function)
                return true;
    }
    return false;
}

// With one object the engine sums a tree, and with two it walks each stack.
TEST(inclusive_metrics_match_a_search_of_random_stacks) {
    const char *names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
    uint64_t seed = 5, wanted[COUNT_OF(names) + 1] = {0}, stack = 0;
    struct writer *writer = begin_experiment("random.mobj");
    struct catalog *catalog = writer_catalog(writer);
    catalog_add_module(catalog, &(struct module_row){"/bin/server"});
    for (int step = 0; step < 3000; step++) {
        if (!random_below(&seed, 3))
            stack = random_below(&seed, catalog_last_id(catalog, TABLE_STACKS) + 1);
        const char *inlined = names[random_below(&seed, COUNT_OF(names))];
        stack = add_call(catalog, stack, names[random_below(&seed, COUNT_OF(names))],
                         random_below(&seed, 4) ? NULL : inlined);
        uint64_t count = random_below(&seed, 2), period = 1 + random_below(&seed, 1000);
        add_events(writer, count, KIND_CLOCK, {COLUMN_STACK, stack}, {COLUMN_PERIOD, period});
        for (uint64_t function = 1; function <= COUNT_OF(names); function++)
            wanted[function] += has_function(catalog, stack, function) * count * period;
    }
    end_experiment(writer);
    OPEN("random.mobj", NULL);
    for (size_t objects = 1; objects <= 2; objects++) {
        AUTO_TABLE struct table table = {0};
        assert_ok(query_run(
            analysis,
            &QUERY(.by = {"Function", "Thread"}, .by_count = objects, .metrics = "i.samples,i.cpu"),
            &table));
        assert_int_equal(table.row_count, COUNT_OF(names));
        for (struct table_row *row = table.rows; row < table.rows + table.row_count; row++)
            assert_int_equal(row->values[1].count, wanted[row->keys[0].value]);
    }
}

TEST(en_desc_leaves_out_descendants) {
    struct writer *writer = begin_experiment("family.mobj");
    const char *names[] = {"cc1", "ld"};
    add_events(writer, 4, KIND_CLOCK, {COLUMN_PERIOD, 1});
    for (uint64_t i = 0; i < COUNT_OF(names); i++) {
        struct catalog *catalog = writer_catalog(writer);
        uint64_t id =
            catalog_add_process(catalog, &(struct process_row){0, 200 + i, 1, 0, names[i]});
        catalog_add_space(catalog, &(struct space_row){.process = id});
        catalog_add_thread(catalog, &(struct thread_row){0, id, 200 + i, 1, .name = names[i]});
        add_events(writer, 2 - i, KIND_CLOCK, {COLUMN_THREAD, id}, {COLUMN_SPACE, id});
    }
    end_experiment(writer);
    const char *cases[][2] = {{"en_desc on", "100(server)=4; 200(cc1)=2; 201(ld)=1"},
                              {"en_desc off", "100(server)=4"},
                              {"en_desc =l.", "100(server)=4; 201(ld)=1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OPEN("family.mobj", cases[i][0]);
        assert_rows(cases[i][1], BY("Process"), .metrics = "samples", .filter = "PID != 5");
    }
}

TEST(en_desc_takes_a_build_of_many_processes) {
    struct writer *writer = begin_experiment("build.mobj");
    struct catalog *catalog = writer_catalog(writer);
    for (uint64_t i = 0; i < 20000; i++) {
        struct process_row process = {0, 4000000 - i, 1, 0, i % 2 ? "cc1" : "as"};
        struct thread_row thread = {0, catalog_add_process(catalog, &process), process.pid, 1};
        add_events(writer, 1 + i % 2, KIND_CLOCK,
                   {COLUMN_THREAD, catalog_add_thread(catalog, &thread)});
    }
    end_experiment(writer);
    OPEN("build.mobj", "en_desc =cc1");
    assert_rows("1=20000", BY("1"), .metrics = "samples");
    assert_note("en_desc in an rc file leaves out 10,000 descendant processes", BY("1"));
}

TEST(notes_say_why_and_what_to_do) {
    write_server();
    OPEN("server.mobj", NULL);
    assert_note("2 samples have no data address: 100% touch no memory", BY("Vaddr"));
    assert_note("Resampled: 75% of mem", BY("VA_Line"));
    assert_note("physical addresses need root", BY("PA_Line"));
    assert_note("record with --heap", BY("AllocSite"));
    assert_note("CPUID was not recorded", BY("CPU"));
    assert_note("or is -1", BY("TID > 100 ? 1 : -1"));
    assert_no_notes(BY("Vaddr"), .filter = "ORIGIN == EXACT");
    assert_no_notes(BY("Thread"));
}

TEST(foreign_words_for_metrics_are_refused) {
    const char *names[] = {"keys", "samples", "a,b", "\033[2J", "", "fine"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *file = format_string("words%zu.mobj", i);
        struct writer *writer = begin_experiment(file);
        catalog_add_counter(writer_catalog(writer), &(struct counter_row){names[i]});
        fact_set_text(writer_catalog(writer), FACT_MEM_UNIT, "\xff");
        end_experiment(writer);
        const char *path = scratch_path(file);
        struct experiment *experiment;
        assert_fails(experiment_open(&path, 1, &experiment),
                     i + 1 < COUNT_OF(names) ? "no metric can have" : "no known unit");
    }
}

TEST(a_layout_gives_its_own_resampled_share) {
    struct writer *writer = begin_experiment("layout.mobj");
    struct catalog *catalog = writer_catalog(writer);
    uint64_t type = catalog_add_type(catalog, &(struct type_row){"long", .size = 8});
    uint64_t variable = catalog_add_variable(catalog, &(struct variable_row){0, "count", 8, type});
    uint64_t datum = catalog_add_datum(catalog, &(struct datum_row){.variable = variable});
    add_events(writer, 3, KIND_MEMORY, {COLUMN_DATUM, datum}, {COLUMN_ORIGIN, ORIGIN_EXACT});
    add_events(writer, 1, KIND_MEMORY, {COLUMN_DATUM, datum}, {COLUMN_ORIGIN, ORIGIN_RESAMPLED});
    add_events(writer, 9, KIND_MEMORY, {COLUMN_ORIGIN, ORIGIN_RESAMPLED});
    end_experiment(writer);
    OPEN("layout.mobj", NULL);
    CLEANUP(layout_deinit) struct layout view = {0};
    assert_ok(layout_init(&view, analysis, &QUERY(0), "count"));
    assert_int_equal(view.fields.notes.count, 1);
    assert_contains(view.fields.notes.items[0], "Resampled: 25% of mem");
}

TEST(notes_about_the_recording) {
    struct writer *writer = begin_experiment("lossy.mobj");
    struct catalog *catalog = writer_catalog(writer);
    fact_set_number(catalog, FACT_LOST, 1200);
    fact_set_number(catalog, FACT_VIRTUAL_MACHINE, 1);
    catalog_add_cache(catalog, &(struct cache_row){0, 3, 32 << 20, 64, 16, 32768});
    add_events(writer, 1, KIND_CLOCK, LOAD_AT(64), {COLUMN_PADDR, 4096});
    end_experiment(writer);
    OPEN("lossy.mobj", NULL);
    assert_note("lost 1,200 records", BY("Thread"));
    assert_note("guest-physical", BY("PA_Line"));
    assert_note("L3_Set is nominal", BY("L3_Set"));
}

TEST(a_row_clause_selects_that_row) {
    write_server();
    OPEN("server.mobj", "mobj_define Size VADDR > 0x1000 ? VADDR : -1");
    AUTO_TABLE struct table table = {0};
    assert_ok(query_run(analysis, &QUERY(BY("size", "TID & 1 | 2"), .metrics = "events"), &table));
    assert_int_equal(table.row_count, 5);
    for (size_t row = 0; row < table.row_count; row++) {
        AUTO_FREE char *clause = table_row_clause(&table, row);
        AUTO_TABLE struct table selected = {0};
        assert_ok(query_run(analysis, &QUERY(.filter = clause, .metrics = "events"), &selected));
        assert_int_equal(selected.metrics[0].total.count, table.rows[row].values[0].count);
    }
}

TEST(too_many_groups_suggest_a_coarser_object) {
    struct writer *writer = begin_experiment("wide.mobj");
    for (uint64_t i = 0; i < 400000; i++)
        add_events(writer, 1, KIND_CLOCK, LOAD_AT(i * 4104));
    end_experiment(writer);
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    assert_ok(analysis_open(&(struct analysis_options){(const char *[]){scratch_path("wide.mobj")},
                                                       1, .skip_startup_files = true, .threads = 2,
                                                       .memory_limit = 8 << 20},
                            &analysis));
    assert_refused("choose a coarser object", BY("Vaddr"), .limit = 1);
    assert_rows("0x0=261633", BY("Vpage_1G"), .metrics = "samples", .limit = 1);
}

// Opens a file under many names, replaces it, and then reads it twice at once.
static struct error *read_replaced_file(size_t names) {
    struct writer *writer = begin_experiment("server.mobj");
    add_events(writer, 1, KIND_CLOCK, {COLUMN_VADDR, 1});
    add_events(writer, 1, KIND_CLOCK, {COLUMN_VADDR, 2});
    end_experiment(writer);
    const char *paths[100];
    for (size_t i = 0; i < names; i++)
        paths[i] = scratch_path("server.mobj");
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    assert_ok(analysis_open(&(struct analysis_options){paths, names, .skip_startup_files = true},
                            &analysis));
    write_server();
    struct scan_request request = {NULL, (const char *[]){"VADDR"}, 1};
    CLEANUP(scan_cleanup) struct scan *first = NULL, *second = NULL;
    struct scan_batch batch;
    assert_ok(scan_open(analysis, &request, &first));
    assert_ok(scan_open(analysis, &request, &second));
    assert_ok(scan_next(first, &batch));
    assert_int_equal(batch.columns[0].values[1], 2);
    TRY(scan_next(second, &batch));
    assert_int_equal(batch.columns[0].values[1], 2);
    return NULL;
}

TEST(a_replaced_file_is_not_misread) {
    assert_ok(read_replaced_file(1));
    // So many are read through SQLite, and the second reader needs a new connection.
    assert_fails(read_replaced_file(100), "another file has taken its name");
}

static bool count_chunk(void *chunks) {
    ++*(int *)chunks;
    return false;
}

TEST(kept_groups_answer_only_the_same_question) {
    struct writer *writer = begin_experiment("kept.mobj");
    add_events(writer, 3, KIND_CLOCK, {COLUMN_VADDR, 1}, {COLUMN_TSTAMP, 5});
    add_events(writer, 2, KIND_CLOCK, {COLUMN_VADDR, 2}, {COLUMN_TSTAMP, 9});
    end_experiment(writer);
    OPEN("kept.mobj", "indxobj_define Mine VADDR+1\n");
    CLEANUP(kept_groups_cleanup) struct kept_groups *kept = kept_groups_create();
    analysis_keep_groups_in(analysis, kept);
    int chunks = 0;
    analysis_watch_asker(analysis, count_chunk, &chunks);
    assert_rows("0x2=3", BY("Mine"), .metrics = "samples", .limit = 1);
    assert_rows("0x3=2", BY("Mine"), .metrics = "samples", .limit = 1, .offset = 1);
    assert_rows("0x3=2; 0x2=3", BY("Mine"), .metrics = "samples", .reverse = true);
    assert_int_equal(chunks, 1);
    assert_rows("0x2=1; 0x3=1", BY("Mine"), .metrics = "threads");
    assert_rows("0x3=2", BY("Mine"), .metrics = "samples", .filter = "VADDR == 2");
    assert_ok(objects_define(analysis_objects(analysis), "Mine VADDR+2", "a test"));
    assert_rows("0x3=3; 0x4=2", BY("Mine"), .metrics = "samples");
    experiment_set_clip(analysis_experiment(analysis), (struct clip){0, 7});
    assert_rows("0x3=3", BY("Mine"), .metrics = "samples");
}

static void put(const char *name, const char *text) {
    AUTO_FREE char *path = format_string("%s/%s", scratch_path("root"), name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        assert_true(!mkdir(path, 0700) || errno == EEXIST);
    }
    AUTO_FCLOSE FILE *file = fopen(path, "w");
    fputs(text, file);
}

TEST(headroom_is_the_tightest_limit) {
    put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    5000 kB\n");
    assert_int_equal(free_memory(scratch_path("root")), 5000 * 1024);
    put("proc/self/cgroup", "4:memory:/old\n0::/user/job\n");
    put("sys/fs/cgroup/user/job/memory.max", "max\n");
    put("sys/fs/cgroup/user/memory.max", "1000000\n");
    put("sys/fs/cgroup/user/memory.current", "900000\n");
    put("sys/fs/cgroup/user/memory.stat", "anon 1\ninactive_file 200000\nactive_file 100000\n");
    assert_int_equal(free_memory(scratch_path("root")), 400000);
    put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000\n");
    put("sys/fs/cgroup/memory/old/memory.usage_in_bytes", "1000\n");
    assert_int_equal(free_memory(scratch_path("root")), 2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_suit_the_object),
        cmocka_unit_test(rc_files_set_the_defaults),
        cmocka_unit_test(time_runs_in_order_with_its_empty_buckets),
        cmocka_unit_test(distinct_counts_follow_the_events_that_count),
        cmocka_unit_test(counters_and_ratios),
        cmocka_unit_test(cpi_is_not_estimated),
        cmocka_unit_test(different_units_are_not_added),
        cmocka_unit_test(sums_never_wrap),
        cmocka_unit_test(inclusive_metrics_count_each_function_once),
        cmocka_unit_test(inclusive_metrics_match_a_search_of_random_stacks),
        cmocka_unit_test(en_desc_leaves_out_descendants),
        cmocka_unit_test(en_desc_takes_a_build_of_many_processes),
        cmocka_unit_test(notes_say_why_and_what_to_do),
        cmocka_unit_test(foreign_words_for_metrics_are_refused),
        cmocka_unit_test(a_layout_gives_its_own_resampled_share),
        cmocka_unit_test(notes_about_the_recording),
        cmocka_unit_test(a_row_clause_selects_that_row),
        cmocka_unit_test(too_many_groups_suggest_a_coarser_object),
        cmocka_unit_test(a_replaced_file_is_not_misread),
        cmocka_unit_test(kept_groups_answer_only_the_same_question),
        cmocka_unit_test(headroom_is_the_tightest_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
