// How addresses move in their loops, on both architectures. See support/isa_case.h for the marks.
#include "support/isa_case.h"
#include "support/unit.h"
#include "support/x86_64_registers.h"

#define X86(...) derive_case("x86_64", &(struct isa_case){__VA_ARGS__}).motion
#define ARM(...) derive_case("aarch64", &(struct isa_case){__VA_ARGS__}).motion

#define assert_motion(found, expected_pattern, expected_stride)                                    \
    do {                                                                                           \
        struct isa_motion found_ = (found);                                                        \
        assert_int_equal(found_.pattern, expected_pattern);                                        \
        assert_int_equal(found_.has_stride ? found_.stride : 0, expected_stride);                  \
    } while (0)

TEST(the_step_and_the_turns_left_come_from_registers) {
    const char *code = "*48 03 07 " // add (%rdi),%rax
                       "^48 01 f7 " // add %rsi,%rdi
                       "48 39 d7 "  // cmp %rdx,%rdi
                       "75 f5 c3";  // jne back; ret
    struct isa_motion far =
        X86(code, {[AX] = 2, [DI] = 0x10000, [SI] = 4096, [DX] = 0x10000 + 100 * 4096});
    assert_motion(far, PATTERN_STRIDED, 4096);
    assert_int_equal(far.turns, 100);
    assert_motion(X86(code, {[AX] = 2, [DI] = 0x10000, [SI] = -UINT64_C(8)}), PATTERN_SEQUENTIAL,
                  8);
    assert_motion(X86(code, {[AX] = 2, [DI] = 0x10000}), PATTERN_FIXED, 0);
}

TEST(an_unrolled_loop_has_the_stride_of_its_source) {
    const char *code = "*48 03 07 "    // add (%rdi),%rax
                       "^48 03 04 37 " // add (%rdi,%rsi),%rax
                       "48 8d 3c 77 "  // lea (%rdi,%rsi,2),%rdi
                       "48 ff c9 "     // dec %rcx
                       "75 f0 c3";     // jne back; ret
    struct isa_motion motion = X86(code, {[AX] = 2, [DI] = 0x10000, [SI] = 1000, [CX] = 50});
    assert_motion(motion, PATTERN_STRIDED, 1000);
    assert_int_equal(motion.turns, 100);
}

TEST(a_loop_that_uses_most_of_each_element_is_sequential) {
    const char *code = "*48 03 07 "    // add (%rdi),%rax
                       "^48 03 47 08 " // add 8(%rdi),%rax
                       "48 03 47 18 "  // add 24(%rdi),%rax
                       "48 83 c7 20 "  // add $32,%rdi
                       "eb ef";        // jmp back
    assert_motion(X86(code, {[AX] = 2, [DI] = 0x10000}), PATTERN_SEQUENTIAL, 32);
}

TEST(a_field_of_a_node_belongs_to_the_chase) {
    const char *code = "*48 03 47 08 " // add 8(%rdi),%rax
                       "^48 8b 3f "    // mov (%rdi),%rdi
                       "48 85 ff "     // test %rdi,%rdi
                       "75 f4 c3";     // jne back; ret
    assert_motion(X86(code, {[AX] = 2, [DI] = 0x10000}), PATTERN_CHASE, 0);
}

TEST(recursion_goes_round_too) {
    const char *code = "*48 03 47 08 "   // add 8(%rdi),%rax
                       "^48 8b 3f "      // mov (%rdi),%rdi
                       "e8 f4 ff ff ff " // call itself
                       "c3";
    assert_motion(X86(code, {[AX] = 2, [DI] = 0x10000}), PATTERN_CHASE, 0);
}

TEST(an_index_that_is_loaded_or_returned_is_a_gather) {
    const char *loaded = "48 8b 0e "         // mov (%rsi),%rcx
                         "*48 03 04 cf "     // add (%rdi,%rcx,8),%rax
                         "^48 83 c6 08 "     // add $8,%rsi
                         "eb f3";            // jmp back
    const char *returned = "e8 00 10 00 00 " // call elsewhere
                           "*48 03 1c c7 "   // add (%rdi,%rax,8),%rbx
                           "^eb f5";         // jmp back
    assert_motion(X86(loaded, {[AX] = 2, [DI] = 0x10000, [SI] = 0x20000}), PATTERN_GATHERED, 0);
    assert_motion(X86(returned, {[BX] = 2, [DI] = 0x10000}), PATTERN_GATHERED, 0);
}

TEST(a_probe_that_hits_is_a_lookup_and_no_stream) {
    const char *code = "48 21 f2 "     // and %rsi,%rdx
                       "*48 8b 04 d7 " // mov (%rdi,%rdx,8),%rax
                       "^48 39 c8 "    // cmp %rcx,%rax
                       "74 05 "        // je found
                       "48 ff c2 "     // inc %rdx
                       "eb f2 c3";     // jmp back; found: ret
    assert_motion(X86(code, {[DI] = 0x10000, [AX] = 7, [CX] = 7, [SI] = 0xffff, [DX] = 3}),
                  PATTERN_SHORT_RUN, 0);
    assert_motion(X86(code, {[DI] = 0x10000, [AX] = 7, [CX] = 9, [SI] = 0xffff, [DX] = 3}),
                  PATTERN_SEQUENTIAL, 8);
}

TEST(straight_code_is_in_no_loop) {
    assert_motion(X86("*48 8b 07 ^c3", {[DI] = 0x10000}), PATTERN_NO_LOOP, 0);
}

TEST(aarch64_loops) {
    const char *stepping = "*f9400003 " // ldr x3,[x0]
                           "^8b010000 " // add x0,x0,x1
                           "f1000442 "  // subs x2,x2,#1
                           "54ffffa1 "  // b.ne back
                           "d65f03c0";  // ret
    const char *indexing = "*f8408403 " // ldr x3,[x0],#8
                           "^17ffffff"; // b back
    const char *chasing = "*f9400403 "  // ldr x3,[x0,#8]
                          "^f9400000 "  // ldr x0,[x0]
                          "b5ffffc0 "   // cbnz x0,back
                          "d65f03c0";   // ret
    struct isa_motion motion = ARM(stepping, {0x10000, 4096, 70});
    assert_motion(motion, PATTERN_STRIDED, 4096);
    assert_int_equal(motion.turns, 70);
    assert_motion(ARM(indexing, {0x10000}), PATTERN_SEQUENTIAL, 8);
    assert_motion(ARM(chasing, {0x10000}), PATTERN_CHASE, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_step_and_the_turns_left_come_from_registers),
        cmocka_unit_test(an_unrolled_loop_has_the_stride_of_its_source),
        cmocka_unit_test(a_loop_that_uses_most_of_each_element_is_sequential),
        cmocka_unit_test(a_field_of_a_node_belongs_to_the_chase),
        cmocka_unit_test(recursion_goes_round_too),
        cmocka_unit_test(an_index_that_is_loaded_or_returned_is_a_gather),
        cmocka_unit_test(a_probe_that_hits_is_a_lookup_and_no_stream),
        cmocka_unit_test(straight_code_is_in_no_loop),
        cmocka_unit_test(aarch64_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
