// Loops that poll, and system calls, on both architectures. See support/isa_case.h for the marks.
#include "support/isa_case.h"
#include "support/unit.h"
#include "support/x86_64_registers.h"

enum {
    X8 = 8,
    X19 = 19,
    LINK = 30
};

#define DERIVE(...) derive_case("x86_64", &(struct isa_case){__VA_ARGS__})
#define CALL(...) system_call_case("x86_64", &(struct isa_case){__VA_ARGS__})

TEST(a_loop_on_a_plain_load_spins_while_the_registers_keep_it_there) {
    const char *code = "*8b 07 ^85 c0 74 fa c3"; // mov (%rdi),%eax; test %eax,%eax; je
    struct isa_access access = DERIVE(code, {[DI] = 0x1000});
    assert_true(access.spin);
    assert_address(access, ORIGIN_EXACT, 0x1000);
    assert_false(DERIVE(code, {[AX] = 1, [DI] = 0x1000}).spin);

    access = DERIVE("8b 07 85 c0 ^74 fa c3", {[DI] = 0x1000, [FLAGS] = ZERO});
    assert_true(access.spin);
    assert_address(access, ORIGIN_LOCK, 0x1000);

    const char *arm = "*b9400020 ^34ffffe0 d65f03c0"; // ldr w0, [x1]; cbz w0
    assert_true(derive_case("aarch64", &(struct isa_case){arm, {0, 0x1000}}).spin);
    assert_false(derive_case("aarch64", &(struct isa_case){arm, {1, 0x1000}}).spin);
}

TEST(a_count_of_tries_is_no_work) {
    // ...; jne out; dec %edx; jne
    assert_true(DERIVE("*8b 07 ^85 c0 75 04 ff ca 75 f6 c3", {[DX] = 5, [DI] = 0x1000}).spin);
}

TEST(loops_that_do_something_do_not_spin) {
    static const char *const loops[] = {
        "*8b 07 ^48 83 c7 04 85 c0 74 f6 c3",       // add $4,%rdi: a search
        "*8b 07 ^48 0f af d2 85 c0 74 f6 c3",       // imul %rdx,%rdx
        "*8b 07 ^f2 0f 58 c1 85 c0 74 f6 c3",       // addsd %xmm1,%xmm0
        "*8b 07 ^48 ff c2 85 c0 74 f7 c3",          // inc %rdx, which ends nothing
        "*8b 07 ^89 06 85 c0 74 f8 c3",             // mov %eax,(%rsi)
        "*8b 07 ^85 c0 74 02 ff 06 ff ca 75 f4 c3", // for (...) if (*flag) ++*count;
        "*8b 07 ^ff c2 39 c2 75 f8 c3",             // for (i = 0; i != *limit; i++);
        "*48 8b 3f ^48 85 ff 75 f8 c3",             // a walk down a list
    };
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        if (DERIVE(loops[i], {[DX] = 5, [DI] = 0x1000}).spin)
            fail_msg("%s", loops[i]);
}

// while (!*stop) if (*ready) ++*count;
TEST(an_idle_way_round_counts_only_once_it_was_taken) {
    struct isa_case at_stop = {"*8b 07 ^85 c0 75 0a 8b 06 85 c0 74 f4 ff 02 eb f0 c3"};
    struct isa_case at_ready = {"8b 07 85 c0 75 0a *8b 06 ^85 c0 74 f4 ff 02 eb f0 c3"};
    assert_false(derive_case("x86_64", &at_stop).spin);
    assert_true(derive_case_after("x86_64", &at_ready, &at_stop).spin);
    at_ready.registers[AX] = 1;
    assert_false(derive_case_after("x86_64", &at_ready, &at_stop).spin);
}

TEST(atomic_instructions_tell_what_is_awaited) {
    static const struct {
        enum awaited awaited;
        const char *code;
    } cases[] = {
        {AWAITED_WORK, "*83 3f 00 74 fb c3"},                                           // a flag
        {AWAITED_WORK, "*83 3f 00 74 fb f0 ff 0f eb f6"},                               // jobs
        {AWAITED_LOCK, "b8 01 00 00 00 87 07 85 c0 74 08 *8b 07 85 c0 75 fa eb ed c3"}, // xchg
        {AWAITED_LOCK, "b8 01 00 00 00 f0 0f c1 07 *39 47 04 75 fb c3"},                // tickets
        {AWAITED_BARRIER, "f0 ff 0e 74 05 *39 17 74 fc c3 ff 07 c3"},                   // rounds
        {AWAITED_BARRIER, "f0 ff 07 *39 17 7c fc c3"},                                  // a count
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (awaited_case("x86_64", cases[i].code) != cases[i].awaited)
            fail_msg("%s", cases[i].code);
}

static uint64_t number_of(struct call_case found) {
    assert_true(found.is_after_call);
    return found.call.has_number ? found.call.number : UINT64_MAX;
}

TEST(the_number_of_a_system_call_comes_from_the_code) {
    assert_int_equal(number_of(CALL("b8 18 00 00 00 0f 05 ^c3")), 24);
    assert_int_equal(number_of(CALL("31 c0 0f 05 ^c3", {[AX] = 8})), 0);
    assert_int_equal(number_of(CALL("44 89 c0 0f 05 ^c3", {[R8] = 202})), 202);
    // syscall(110), whose wrapper overwrites the argument
    assert_int_equal(
        number_of(CALL("bf 6e 00 00 00 e8 01 00 00 00 c3 / 48 89 f8 48 89 f7 0f 05 ^c3",
                       {[SP] = STACK_START}, .stack = {CODE_START + 10})),
        110);
    // Two ways lead to the call.
    assert_int_equal(number_of(CALL("85 ff 74 05 b8 01 00 00 00 0f 05 ^c3")), UINT64_MAX);
    assert_int_equal(CALL("0f 05 ^c3", {[AX] = -11}).call.result, -11);
    assert_false(CALL("66 b8 0f 05 ^c3").is_after_call); // those bytes, in a constant
    assert_int_equal(number_of(system_call_case(
                         "aarch64", &(struct isa_case){"d4000001 ^d65f03c0", {[X8] = 124}})),
                     124);
}

TEST(a_loop_round_a_call_gives_the_word_that_it_tests) {
    assert_int_equal(CALL("e8 06 00 00 00 83 3b 00 74 f6 c3 / b8 18 00 00 00 0f 05 ^c3",
                          {[BX] = 0x1000, [SP] = STACK_START}, .stack = {CODE_START + 5})
                         .polled,
                     0x1000);
    assert_int_equal(CALL("e8 06 00 00 00 83 3b 00 74 00 c3 / b8 18 00 00 00 0f 05 ^c3",
                          {[BX] = 0x1000, [SP] = STACK_START}, .stack = {CODE_START + 5})
                         .polled,
                     0);
    // bl; ldr w0, [x19]; cbz w0; ret / svc; ret
    struct isa_case arm = {"94000004 b9400260 34ffffc0 d65f03c0 / d4000001 ^d65f03c0",
                           {[X19] = 0x1000, [LINK] = CODE_START + 4}};
    assert_int_equal(system_call_case("aarch64", &arm).polled, 0x1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_on_a_plain_load_spins_while_the_registers_keep_it_there),
        cmocka_unit_test(a_count_of_tries_is_no_work),
        cmocka_unit_test(loops_that_do_something_do_not_spin),
        cmocka_unit_test(an_idle_way_round_counts_only_once_it_was_taken),
        cmocka_unit_test(atomic_instructions_tell_what_is_awaited),
        cmocka_unit_test(the_number_of_a_system_call_comes_from_the_code),
        cmocka_unit_test(a_loop_round_a_call_gives_the_word_that_it_tests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
