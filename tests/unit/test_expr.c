// Expressions over a small experiment: tokens, stacks, chunk skipping, and every set of kernels.
#include "base/simd.h"
#include "expr/evaluator.h"
#include "query/objects/objects.h"
#include "query/objects/startup.h"
#include "store/facts.h"
#include "store/writer.h"
#include "support/unit.h"

#include <inttypes.h>
#include <string.h>

enum {
    CHUNKS = 8, // each a file of its own
    ROWS = 203
};

struct bench {
    struct experiment *experiment;
    struct objects *objects;
    string_list warnings;
};

static void bench_deinit(struct bench *bench) {
    objects_destroy(bench->objects);
    experiment_destroy(bench->experiment);
    string_list_deinit(&bench->warnings);
}

static void bench_open(struct bench *bench, void (*fill)(struct writer *writer, size_t file),
                       size_t files) {
    const char *paths[CHUNKS];
    for (size_t i = 0; i < files; i++) {
        paths[i] = scratch_path(show_count(i).text);
        CLEANUP(writer_cleanup) struct writer *writer = NULL;
        assert_ok(writer_create(&(struct writer_options){paths[i], WRITER_WHOLE, .overwrite = true},
                                &writer));
        fill(writer, i);
        assert_ok(writer_finish(writer));
    }
    assert_ok(experiment_open(paths, files, &bench->experiment));
    assert_ok(objects_start(bench->experiment, NULL, 0, false, &bench->warnings, &bench->objects));
}

// `wanted` has each event's value in hex, or ? for unknown.
static void expect(struct bench *bench, const char *text, const char *wanted) {
    CLEANUP(expr_cleanup) struct expr *expr = NULL;
    assert_ok(objects_compile(bench->objects, &(struct expr_request){text, ROLE_VALUE}, 1, &expr));
    CLEANUP(chunk_reader_cleanup)
    struct chunk_reader *reader = chunk_reader_create(bench->experiment);
    CLEANUP(evaluator_cleanup) struct evaluator *evaluator = evaluator_create(expr, reader);
    AUTO_TEXT struct text got = {0};
    for (size_t chunk = 0; chunk < experiment_chunk_count(bench->experiment); chunk++) {
        size_t rows = experiment_chunk(bench->experiment, chunk)->rows;
        chunk_reader_seek(reader, chunk);
        evaluator_seek(evaluator, chunk);
        evaluator_batch(evaluator, 0, rows);
        struct vector vector;
        assert_ok(evaluator_get(evaluator, 0, &vector));
        for (size_t i = 0; i < rows; i++)
            text_format(&got, !vector.known || vector.known[i] ? " %" PRIx64 : " ?",
                        vector.values[i]);
    }
    if (strcmp(got.bytes + 1, wanted) != 0)
        fail_msg("%s gave%s, not %s", text, got.bytes, wanted);
}

static uint64_t add_call(struct catalog *catalog, uint64_t caller, const char *name,
                         const char *inlined) {
    uint64_t function = catalog_intern_function(catalog, &(struct function_row){.name = name});
    uint64_t frame = catalog_intern_frame(catalog, &(struct frame_row){.function = function});
    if (inlined) {
        function = catalog_intern_function(catalog, &(struct function_row){.name = inlined});
        frame = catalog_intern_frame(
            catalog, &(struct frame_row){.function = function, .inlined_into = frame});
    }
    uint64_t instruction = catalog_intern_instruction(
        catalog, &(struct instruction_row){.address = frame, .frame = frame});
    return catalog_intern_stack(catalog, &(struct stack_row){caller, instruction});
}

// main; main > work > lock (inlined); main > lock > work; and an event with no stack.
static void fill_stacks(struct writer *writer, size_t file) {
    (void)file;
    struct catalog *catalog = writer_catalog(writer);
    uint64_t stacks[4] = {add_call(catalog, 0, "main", NULL)};
    stacks[1] = add_call(catalog, stacks[0], "work", "lock");
    stacks[2] = add_call(catalog, add_call(catalog, stacks[0], "lock", NULL), "work", NULL);
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        struct event event = {0};
        event_set(&event, COLUMN_KIND, KIND_CLOCK);
        event_set_id(&event, COLUMN_STACK, stacks[i]);
        assert_ok(writer_add(writer, &event));
    }
}

TEST(stacks_include_inlined_frames) {
    CLEANUP(bench_deinit) struct bench bench = {0};
    bench_open(&bench, fill_stacks, 1);
    expect(&bench, "FNAME('lock') SOME IN STACK", "0 1 1 ?");
    expect(&bench, "STACK SOME IN FNAME('^ma.*$|^none$')", "1 1 1 ?");
    expect(&bench, "FNAME('main|lock') IN STACK", "0 1 1 ?");
    expect(&bench, "STACK IN FNAME('main|lock')", "1 0 0 ?");
    expect(&bench, "(FNAME('work'),FNAME('lock')) ORDERED IN STACK", "0 1 0 ?");
    expect(&bench, "(FNAME('main'),FNAME('lock')) ORDERED IN STACK", "0 0 1 ?");
    expect(&bench, "STACK ORDERED IN (1..3)", "1 1 0 ?");
    expect(&bench, "LEAF IN FNAME('lock')", "0 1 0 ?");
    expect(&bench, "SYMBOL IN FNAME('work')", "0 1 1 ?");
    expect(&bench, "2 IN STACKI", "0 1 0 ?");
    expect(&bench, "(1..-1) IN STACK || 0 SOME IN STACKL", "0 0 0 ?");
    expect(&bench, "KNOWN(STACK)", "1 1 1 0");
    assert_int_equal(bench.warnings.count, 0);
    expect(&bench, "FNAME('loc') IN STACK", "0 0 0 ?");
    assert_int_equal(bench.warnings.count, 1);
}

// Two processes on two CPUs map one file at different addresses.
static void fill_processes(struct writer *writer, size_t file) {
    struct catalog *catalog = writer_catalog(writer);
    fact_set_number(catalog, FACT_START, 0x100 * (file + 1));
    catalog_add_cache(catalog, &(struct cache_row){.level = 1, .line_size = 64, .sets = 64});
    catalog_add_cache(catalog,
                      &(struct cache_row){.level = 3, .line_size = 64, .sets = 3 + 2 * file});
    for (uint64_t i = 1; i <= 2; i++) {
        catalog_add_cpu(catalog, &(struct cpu_row){.cpuid = i, .core = 4 + i, .node = NO_NUMBER});
        catalog_add_process(catalog, &(struct process_row){.pid = i});
        catalog_add_space(catalog, &(struct space_row){.process = i});
        catalog_add_thread(catalog, &(struct thread_row){.process = i, .tid = 8 + i, .thrid = 1});
        catalog_add_mapping(
            catalog, &(struct mapping_row){i, i << 12, (i + 1) << 12, .inode = 9, .shared = 1});
        struct event event = {0};
        event_set(&event, COLUMN_KIND, KIND_CLOCK);
        event_set(&event, COLUMN_VADDR, i << 12 | 0x48);
        event_set(&event, COLUMN_PADDR, 0x100 * i);
        event_set(&event, COLUMN_ACCESS, i == 1 ? ACCESS_LOAD : ACCESS_STORE | ACCESS_ATOMIC);
        static const enum column numbered[] = {COLUMN_TSTAMP, COLUMN_CPUID, COLUMN_THREAD,
                                               COLUMN_SPACE, COLUMN_MAPPING};
        for (size_t column = 0; column < COUNT_OF(numbered); column++)
            event_set(&event, numbered[column], i);
        assert_ok(writer_add(writer, &event));
    }
}

TEST(tokens_follow_the_catalog) {
    CLEANUP(bench_deinit) struct bench bench = {0};
    bench_open(&bench, fill_processes, 2);
    expect(&bench, "EXPID<<8|PID<<4|TID", "119 12a 219 22a");
    expect(&bench, "Thread-TID==10000000 && Process-PID==10000000", "0 0 1 1");
    expect(&bench, "ASID", "1 2 3 4");
    expect(&bench, "Core", "5 6 5 6");
    expect(&bench, "Node", "? ? ? ?");
    expect(&bench, "ATSTAMP", "101 102 201 202");
    expect(&bench, "BACKING", "6 6 7 7");
    expect(&bench, "BACKING_ADDR", "48 48 48 48");
    expect(&bench, "Lock", "? 2048 ? 2048");
    expect(&bench, "Access==ACCESS_ATOMIC", "0 1 0 1");
    expect(&bench, "IS_LOAD+IS_KERNEL", "1 0 1 0");
    expect(&bench, "IS_HITM", "? ? ? ?");
    expect(&bench, "L1_Set<<4|L3_Set", "11 12 14 13");
    assert_null(objects_find(bench.objects, "L2_Set"));
}

static const enum token_id plain_tokens[] = {TOKEN_VADDR, TOKEN_PADDR, TOKEN_WEIGHT};

// In each chunk a column is constant, narrow or wide, and known always, sometimes or never.
static void fill_numbers(struct writer *writer, size_t chunk) {
    uint64_t seed = 1 + chunk;
    struct event events[ROWS] = {0};
    for (size_t i = 0; i < COUNT_OF(plain_tokens); i++) {
        uint64_t spread = (uint64_t[]){0, 3, 100, UINT64_MAX}[random_below(&seed, 4)];
        uint64_t base = (uint64_t[]){0, 60, 1ull << 40, -2}[random_below(&seed, 4)];
        uint64_t gaps = (uint64_t[]){0, 0, 0, 1, 2, 4}[random_below(&seed, 6)];
        for (size_t row = 0; row < ROWS; row++)
            if (random_below(&seed, 4) >= gaps)
                event_set(&events[row], tokens[plain_tokens[i]].column,
                          base + (random_next(&seed) & spread));
    }
    for (size_t row = 0; row < ROWS; row++) {
        event_set(&events[row], COLUMN_KIND, KIND_CLOCK);
        event_set(&events[row], COLUMN_TSTAMP, chunk * ROWS + row);
        assert_ok(writer_add(writer, &events[row]));
    }
}

static void add_random(struct text *text, uint64_t *seed, int depth) {
    static const char *const leaves[] = {
        "VADDR", "PADDR", "WEIGHT", "VADDR", "PADDR", "WEIGHT", "0",          "1",
        "3",     "7",     "63",     "64",    "-1",    "0xfc0",  "1000000007", "0x8000000000000001"};
    static const char *const forms[] = {"_+_",
                                        "_-_",
                                        "_*_",
                                        "_/_",
                                        "_%_",
                                        "_&_",
                                        "_|_",
                                        "_^_",
                                        "_<<_",
                                        "_>>_",
                                        "_==_",
                                        "_!=_",
                                        "_<_",
                                        "_<=_",
                                        "_>_",
                                        "_>=_",
                                        "_&&_",
                                        "_||_",
                                        "_?_:_",
                                        "!_",
                                        "KNOWN(_)",
                                        "POPCOUNT(_)",
                                        "_ IN (0,2,60..62,64,96,-2,_)"};
    if (!depth || !random_below(seed, 5)) {
        text_add(text, leaves[random_below(seed, COUNT_OF(leaves))]);
        return;
    }
    text_add(text, "(");
    for (const char *at = forms[random_below(seed, COUNT_OF(forms))]; *at; at++)
        *at == '_' ? add_random(text, seed, depth - 1) : text_append(text, at, 1);
    text_add(text, ")");
}

static void check_batch(struct evaluator *evaluator, const struct formula *formula,
                        const uint16_t *rows, size_t count, const char *text) {
    uint16_t selected[BATCH_ROWS];
    size_t selected_count, true_count = 0;
    assert_ok(evaluator_select(evaluator, 0, selected, &selected_count));
    struct vector vectors[1 + COUNT_OF(plain_tokens)];
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        assert_ok(evaluator_get(evaluator, i, &vectors[i]));
    struct range range = evaluator_range(evaluator, 0);
    for (size_t row = 0; row < count; row++) {
        struct token_values given = {0};
        for (size_t i = 0; i < COUNT_OF(plain_tokens); i++) {
            given.values[plain_tokens[i]] = vectors[1 + i].values[row];
            given.known[plain_tokens[i]] = !vectors[1 + i].known || vectors[1 + i].known[row];
        }
        uint64_t value;
        bool known = formula_evaluate(formula, &given, &value);
        if (value != vectors[0].values[row] ||
            known != (!vectors[0].known || vectors[0].known[row]))
            fail_msg("%s is wrong in row %u", text, rows[row]);
        if (known ? !range.may_be_known || value < range.min || value > range.max
                  : !range.may_be_unknown)
            fail_msg("%s leaves its range in row %u", text, rows[row]);
        if (value)
            assert_int_equal(selected[true_count++], rows[row]);
    }
    assert_int_equal(selected_count, true_count);
}

static void check_expression(struct bench *bench, struct chunk_reader *reader, const char *text) {
    struct expr_request requests[1 + COUNT_OF(plain_tokens)] = {{text}};
    for (size_t i = 0; i < COUNT_OF(plain_tokens); i++)
        requests[1 + i].text = tokens[plain_tokens[i]].name;
    CLEANUP(expr_cleanup) struct expr *expr = NULL;
    assert_ok(objects_compile(bench->objects, requests, COUNT_OF(requests), &expr));
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    assert_ok(objects_formula(bench->objects, requests[0], &formula));
    CLEANUP(evaluator_cleanup) struct evaluator *evaluator = evaluator_create(expr, reader);
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        chunk_reader_seek(reader, chunk);
        evaluator_seek(evaluator, chunk);
        for (size_t stride = 1; stride <= 5; stride += 4) {
            uint16_t rows[ROWS];
            size_t count = 0;
            for (size_t row = 3; row < ROWS; row += stride)
                rows[count++] = (uint16_t)row;
            evaluator_batch_rows(evaluator, rows, count);
            check_batch(evaluator, formula, rows, count, text);
        }
    }
}

TEST(all_kernels_agree_with_single_events) {
    CLEANUP(bench_deinit) struct bench bench = {0};
    bench_open(&bench, fill_numbers, CHUNKS);
    assert_int_equal(experiment_chunk_count(bench.experiment), CHUNKS);
    CLEANUP(chunk_reader_cleanup)
    struct chunk_reader *reader = chunk_reader_create(bench.experiment);
    uint64_t seed = 7;
    for (size_t round = 0, rounds = case_count(3000); round < rounds; round++) {
        simd_limit((const char *[]){"portable", "avx2", ""}[round % 3]);
        AUTO_TEXT struct text text = {0};
        add_random(&text, &seed, 1 + (int)(3 * round / rounds));
        check_expression(&bench, reader, text.bytes);
    }
}

TEST(summaries_decide_chunks_through_derived_keys) {
    CLEANUP(bench_deinit) struct bench bench = {0};
    bench_open(&bench, fill_numbers, CHUNKS);
    const struct expr_request requests[] = {{"TSTAMP/203 IN (2,3) && (TSTAMP&0x7c0)>>6 < 11"},
                                            {"(VADDR&0x7ffc0)>>6", ROLE_KEY}};
    CLEANUP(expr_cleanup) struct expr *expr = NULL;
    assert_ok(objects_compile(bench.objects, requests, 2, &expr));
    CLEANUP(evaluator_cleanup) struct evaluator *evaluator = evaluator_create(expr, NULL);
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        evaluator_seek(evaluator, chunk);
        assert_int_equal(evaluator_verdict(evaluator, 0), chunk == 2   ? VERDICT_ALWAYS
                                                          : chunk == 3 ? VERDICT_SOMETIMES
                                                                       : VERDICT_NEVER);
    }
    assert_true(expr_range(expr, 1).max <= 0x1fff);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_include_inlined_frames),
        cmocka_unit_test(tokens_follow_the_catalog),
        cmocka_unit_test(all_kernels_agree_with_single_events),
        cmocka_unit_test(summaries_decide_chunks_through_derived_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
