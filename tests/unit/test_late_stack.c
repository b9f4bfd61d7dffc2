// Stacks of precise samples, whose interrupt came after a call or a return. The test's own stack
// stands for the interrupt's.
#include "support/unit.h"

#include "base/text.h"
#include "isa/isa.h"
#include "program/stack/stack.h"
#include "runtimes/runtimes.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { // perf's numbers on x86-64
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    PROGRAM_COUNTER = 8,
};

static uint64_t registers[ISA_REGISTERS], in_middle;
static uint8_t stack[STACK_COPY_BYTES];
static size_t stack_size;
static const char *stack_top;
static volatile int work;

APART static void returned(void) {
    work++;
}

__attribute__((no_sanitize("address"))) APART static void inner(void) {
#ifdef __x86_64__
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=r"(registers[PROGRAM_COUNTER]), "=r"(registers[STACK_POINTER]),
                       "=r"(registers[FRAME_POINTER]));
#endif
    const volatile uint8_t *from = (const uint8_t *)(uintptr_t)registers[STACK_POINTER];
    stack_size = min_u64((uintptr_t)stack_top - registers[STACK_POINTER], sizeof stack);
    for (size_t at = 0; at < stack_size; at++)
        stack[at] = from[at];
    in_middle = (uintptr_t)__builtin_return_address(0) - 1;
}

APART static void middle(void) {
    returned();
    inner();
    work++;
}

APART static void *outer(void *unused) {
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&stack_top, &size);
    pthread_attr_destroy(&attributes);
    stack_top += size;
    middle();
    work++;
    return unused;
}

// The functions from the leaf on, each followed by a space. The caller frees the text.
static char *functions_of(uint64_t pc, bool has_chain) {
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();
    CLEANUP(program_cleanup)
    struct program *program = program_create(
        &(struct program_options){.catalog = catalog, .live = true, .runtimes = runtimes});
    program_load_process(program, (uint32_t)getpid(), 0);
    uint64_t chain[] = {PERF_CONTEXT_USER, registers[PROGRAM_COUNTER]}, reported[ISA_REGISTERS];
    memcpy(reported, registers, sizeof reported);
    reported[PROGRAM_COUNTER] = pc; // as the kernel does
    struct stack_sample sample = {pc,
                                  {reported, 7 << FRAME_POINTER, stack, stack_size},
                                  chain,
                                  has_chain ? COUNT_OF(chain) : 0,
                                  .is_late = true};
    struct event event = {0};
    thread_name_stack(program_find_thread(program, (uint32_t)getpid()), &sample, &event);
    assert_int_equal(event.values[COLUMN_PC], pc);
    struct text names = {0};
    for (uint64_t at = event.values[COLUMN_STACK]; at; at = catalog_stack(catalog, at)->caller) {
        const struct frame_row *frame =
            catalog_outermost_frame(catalog, catalog_stack(catalog, at)->instruction);
        text_format(&names, "%s ", catalog_function(catalog, frame->function)->name);
    }
    return text_take(&names);
}

static void assert_stack(uint64_t pc, bool has_chain, const char *start) {
    AUTO_FREE char *functions = functions_of(pc, has_chain);
    if (!starts_with(functions, start) ||
        !strstr(functions, CUT_OFF_FUNCTION) != !strstr(start, CUT_OFF_FUNCTION))
        fail_msg("expected %s..., but got %s", start, functions);
}

TEST(callers_are_right_or_marked_as_cut_off) {
#ifndef __x86_64__
    skip_because("PEBS and IBS are x86's");
#endif
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, outer, NULL), 0);
    pthread_join(thread, NULL);
    for (int has_chain = 0; has_chain < 2; has_chain++) {
        assert_stack(registers[PROGRAM_COUNTER], has_chain, "inner middle outer ");
        assert_stack((uintptr_t)returned, has_chain, "returned " CUT_OFF_FUNCTION " ");
    }
    assert_stack(in_middle, true, "middle outer ");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(callers_are_right_or_marked_as_cut_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
