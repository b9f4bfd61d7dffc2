// Names this test's own code, stacks and data, as a live process.
#include "support/unit.h"

#include "base/text.h"
#include "program/code.h"
#include "program/data/data.h"
#include "runtimes/runtimes.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

struct slot {
    char tag;
    long hits;
    struct {
        int low, high;
    } range[2];
    union {
        long whole;
        short half;
        double real;
    };
    unsigned ready : 1, mode : 3;
    long spacer;
    unsigned alone : 9;
    pthread_mutex_t lock;
};

struct slot slots[4], single;
uint64_t grid[3][5];
__thread struct slot own_slot;

static struct catalog *catalog;
static struct program *program;
static struct thread *self;
static struct text stack_names;
static uint64_t hidden_registers;

static int set_up(void **state __attribute__((unused))) {
    catalog = catalog_create();
    program =
        program_create(&(struct program_options){catalog, .live = true, .runtimes = runtimes});
    self = program_thread(program, getpid(), gettid(), 0);
    hidden_registers = 0;
    return 0;
}

static int tear_down(void **state __attribute__((unused))) {
    program_destroy(program);
    catalog_destroy(catalog);
    text_deinit(&stack_names);
    return 0;
}

static struct datum_row datum_at(const void *address, size_t size, const struct data_clues *clues) {
    struct event event = {0};
    event_set(&event, COLUMN_VADDR, (uintptr_t)address);
    event_set(&event, COLUMN_SIZE, size);
    thread_name_data(self, clues, &event);
    return *catalog_datum(catalog, event_get(&event, COLUMN_DATUM, 0));
}

static const struct field_row *field_at(const void *address, size_t size) {
    return catalog_field(catalog, datum_at(address, size, NULL).field);
}

static const char *variable_at(const void *address) {
    return catalog_variable(catalog, datum_at(address, 1, NULL).variable)->name;
}

#define assert_field(place, expected)                                                              \
    assert_string_equal(field_at(&(place), sizeof(place))->name, expected)

TEST(fields_are_found_through_arrays_structs_unions_and_bit_fields) {
    assert_field(single.hits, "single.hits");
    assert_field(slots[3].hits, "slots[].hits");
    assert_field(slots[2].range[1].high, "slots[].range[].high");
    assert_field(single.half, "single.half");
    assert_field(single.whole, "single.{whole|real}");
    assert_field(single.lock, "single.lock");
    assert_field(grid[2][1], "grid[][]");
    assert_string_equal(field_at(&single.tag + 3, 1)->name, "single.<padding>");
    assert_string_equal(field_at(&single.whole + 1, 1)->name, "single.{ready|mode}");
    assert_string_equal(field_at(&single.spacer + 1, 4)->name, "single.alone");
    struct field_row field = *field_at(&slots[2].range[1].high, sizeof(int));
    assert_int_equal(field.offset, offsetof(struct slot, range[0].high));
    assert_int_equal(field.size, sizeof(int));
    assert_string_equal(catalog_type(catalog, field.type)->name, "slot");
    assert_string_equal(catalog_type(catalog, datum_at(grid, 8, NULL).type)->name,
                        "uint64_t[3][5]");
}

TEST(zeroed_data_belongs_to_its_module) {
    static char large[1 << 16];
    struct event event = {0};
    event_set(&event, COLUMN_VADDR, (uintptr_t)large + sizeof large - 1);
    thread_name_data(self, NULL, &event);
    assert_true(
        ends_with(catalog_mapping(catalog, event.values[COLUMN_MAPPING])->path, "/test_names"));
}

TEST(statics_and_thread_locals_are_named) {
    static long calls;
    assert_true(ends_with(variable_at(&calls), "calls"));
    uint64_t pointer = (uintptr_t)__builtin_thread_pointer();
#ifdef __x86_64__
    assert_int_equal(thread_pointer(self), pointer);
#endif
    thread_set_pointer(self, pointer);
    assert_field(own_slot.hits, "own_slot.hits");
    assert_string_equal(variable_at(&errno), "errno");
}

static void name_stack_from(const ucontext_t *context, size_t copy_size) {
    uint64_t registers[33] = {0}, known;
#ifdef __x86_64__
    const greg_t *saved = context->uc_mcontext.gregs;
    registers[1] = saved[REG_RBX], registers[6] = saved[REG_RBP];
    registers[7] = saved[REG_RSP], registers[8] = saved[REG_RIP];
    memcpy(registers + 20, saved + REG_R12, 4 * sizeof *saved);
    uint64_t sp = registers[7];
    known = 0xf001c2;
#else
    memcpy(registers, context->uc_mcontext.regs, 31 * sizeof *registers);
    uint64_t sp = registers[31] = context->uc_mcontext.sp;
    registers[32] = context->uc_mcontext.pc;
    known = (UINT64_C(1) << 33) - 1;
#endif
    AUTO_FREE uint8_t *copy = allocate(copy_size, 1);
    size_t size = 0;
    while (size < copy_size && space_read(thread_space(self), sp + size, copy + size, 8))
        size += 8;
    struct event event = {0};
    thread_name_stack(
        self, &(struct stack_sample){.user = {registers, known & ~hidden_registers, copy, size}},
        &event);
    text_deinit(&stack_names);
    for (uint64_t id = event_get(&event, COLUMN_STACK, 0); id;
         id = catalog_stack(catalog, id)->caller)
        for (uint64_t frame =
                 catalog_instruction(catalog, catalog_stack(catalog, id)->instruction)->frame;
             frame; frame = catalog_frame(catalog, frame)->inlined_into)
            text_format(&stack_names, "%s ",
                        catalog_function(catalog, catalog_frame(catalog, frame)->function)->name);
}

static NOT_INLINED void look(size_t copy_size) {
    ucontext_t context;
    getcontext(&context);
    name_stack_from(&context, copy_size);
    KEEP_FRAME();
}

static inline __attribute__((always_inline)) void inlined_step(size_t copy_size) {
    look(copy_size);
    KEEP_FRAME();
}

static NOT_INLINED void outer_step(size_t copy_size) {
    inlined_step(copy_size);
    KEEP_FRAME();
}

static void assert_has(const char *part) {
    if (!strstr(text_string(&stack_names), part))
        fail_msg("no '%s' in: %s", part, text_string(&stack_names));
}

TEST(a_stack_runs_through_inlined_calls_to_the_first_frame) {
    outer_step(STACK_COPY_BYTES);
    assert_has(
        "look inlined_step outer_step a_stack_runs_through_inlined_calls_to_the_first_frame ");
    assert_has(" main ");
    assert_true(ends_with(text_string(&stack_names), " _start "));
}

TEST(a_short_copy_is_marked_as_cut_off) {
    outer_step(64);
    assert_has("look ");
    assert_true(ends_with(text_string(&stack_names), " " CUT_OFF_FUNCTION " "));
}

static NOT_INLINED void leaves_by_tail_call(size_t copy_size) {
    KEEP_FRAME();
    outer_step(copy_size);
}

TEST(a_function_that_left_by_a_tail_call_is_put_back) {
    leaves_by_tail_call(STACK_COPY_BYTES);
    assert_has("outer_step leaves_by_tail_call a_function_that_left_by_a_tail_call_is_put_back ");
}

static NOT_INLINED void with_variable_frame(size_t size) {
    volatile char *bytes = __builtin_alloca(size);
    bytes[0] = 1;
    ucontext_t context;
    getcontext(&context);
    name_stack_from(&context, STACK_COPY_BYTES);
    bytes[1] = bytes[0];
}

// Asking for the frame's address makes the compiler keep a frame pointer.
__attribute__((no_sanitize("address"))) static NOT_INLINED void with_fixed_frame(void) {
    void *volatile frame = __builtin_frame_address(0);
    ucontext_t context;
    getcontext(&context);
    name_stack_from(&context, STACK_COPY_BYTES);
    (void)frame;
}

TEST(a_frame_is_found_without_its_frame_pointer) {
#ifndef __x86_64__
    skip();
#endif
    hidden_registers = ~(UINT64_C(3) << 7); // all but sp and ip, as /proc shows a sleeping thread
    volatile size_t size = 1000;
    with_variable_frame(size);
    assert_has("with_variable_frame a_frame_is_found_without_its_frame_pointer ");
    assert_true(ends_with(text_string(&stack_names), " _start "));
    void (*volatile indirectly)(void) = with_fixed_frame;
    indirectly();
    assert_has("with_fixed_frame a_frame_is_found_without_its_frame_pointer ");
}

static void handler(int number __attribute__((unused))) {
    outer_step(65536);
    KEEP_FRAME();
}

TEST(a_stack_runs_through_a_signal_frame) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
    assert_has("outer_step handler ");
    assert_has(" a_stack_runs_through_a_signal_frame ");
    assert_true(ends_with(text_string(&stack_names), " _start "));
}

TEST(code_is_the_whole_function_from_the_file) {
    struct code code;
    assert_true(space_code(thread_space(self), (uintptr_t)outer_step + 4, &code));
    assert_true(code.is_function);
    assert_int_equal(code.start, (uintptr_t)outer_step);
    assert_memory_equal(code.bytes, (const void *)outer_step, code.end - code.start);
    assert_false(space_code(thread_space(self), (uintptr_t)&single, &code));
    static const char constant[] = "constant";
    char copy[sizeof constant];
    assert_true(space_read_constant(thread_space(self), (uintptr_t)constant, copy, sizeof copy));
    assert_string_equal(copy, constant);
    assert_false(space_read_constant(thread_space(self), (uintptr_t)&single, copy, 1));
}

static uint64_t instruction_at(uint64_t address) {
    struct event event = {0};
    thread_name_stack(self, &(struct stack_sample){.pc = address}, &event);
    return catalog_stack(catalog, event_get(&event, COLUMN_STACK, 0))->instruction;
}

static const char *function_of(uint64_t instruction) {
    uint64_t frame = catalog_instruction(catalog, instruction)->frame;
    return catalog_function(catalog, catalog_frame(catalog, frame)->function)->name;
}

TEST(generated_code_is_named_even_when_its_map_comes_late) {
    void *page = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t start = (uintptr_t)page;
    uint64_t early = instruction_at(start + 8);
    assert_true(starts_with(function_of(early), "[jit]+0x"));
    AUTO_FREE char *path = format_string("/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "w");
    fprintf(file, "%lx 40 replaced\nnonsense\n0x%lx 0x20 JS:*hot loop\n%lx 10 unfinish", start,
            start, start + 0x100);
    fclose(file);
    program_forget_ended(program, 0);
    unlink(path);
    assert_string_equal(function_of(early), "JS:*hot loop");
    assert_true(starts_with(function_of(instruction_at(start + 0x30)), "[jit]+0x"));
    assert_true(starts_with(function_of(instruction_at(start + 0x100)), "[jit]+0x"));
    struct code code;
    assert_true(space_code(thread_space(self), start + 8, &code));
    assert_int_equal(code.end - code.start, 0x20);
    munmap(page, 4096);
}

static uint64_t chain[2];
static int allocation_line;

static NOT_INLINED void *counted_calloc(size_t size) {
    chain[0] = (uintptr_t)__builtin_return_address(0);
    return allocate(size, 1);
}

static NOT_INLINED void *xmalloc(size_t size) {
    chain[1] = (uintptr_t)__builtin_return_address(0);
    void *block = counted_calloc(size);
    KEEP_FRAME();
    return block;
}

TEST(a_site_is_the_first_caller_that_is_no_wrapper) {
    AUTO_FREE char *bytes = (allocation_line = __LINE__, xmalloc(100));
    struct heap_block block = {(uintptr_t)bytes, 100, 1, chain, 2};
    struct datum_row datum = datum_at(bytes + 99, 1, &(struct data_clues){&block});
    AUTO_FREE char *expected = format_string("%s (test_names.c:%d)", __func__, allocation_line);
    assert_string_equal(catalog_site(catalog, datum.site)->name, expected);
    assert_int_equal(catalog_region(catalog, datum.region)->kind, REGION_HEAP);
    assert_true(space_is_allocator_wrapper(thread_space(self), chain[0]));
    assert_false(space_is_allocator_wrapper(thread_space(self), chain[1]));
    assert_int_equal(datum_at(bytes + 100, 1, &(struct data_clues){&block}).site, 0);
}

#define WITH_PROGRAM(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PROGRAM(fields_are_found_through_arrays_structs_unions_and_bit_fields),
        WITH_PROGRAM(zeroed_data_belongs_to_its_module),
        WITH_PROGRAM(statics_and_thread_locals_are_named),
        WITH_PROGRAM(a_stack_runs_through_inlined_calls_to_the_first_frame),
        WITH_PROGRAM(a_short_copy_is_marked_as_cut_off),
        WITH_PROGRAM(a_function_that_left_by_a_tail_call_is_put_back),
        WITH_PROGRAM(a_frame_is_found_without_its_frame_pointer),
        WITH_PROGRAM(a_stack_runs_through_a_signal_frame),
        WITH_PROGRAM(code_is_the_whole_function_from_the_file),
        WITH_PROGRAM(generated_code_is_named_even_when_its_map_comes_late),
        WITH_PROGRAM(a_site_is_the_first_caller_that_is_no_wrapper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
