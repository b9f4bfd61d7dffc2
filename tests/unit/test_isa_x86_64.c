// The x86-64 decoder, on any host. See support/isa_case.h for the marks in the code.
#include "support/isa_case.h"
#include "support/unit.h"
#include "support/x86_64_registers.h"

#include <string.h>

#define DERIVE(...) derive_case("x86_64", &(struct isa_case){__VA_ARGS__})

TEST(the_previous_instruction_is_charged) {
    const char *code = "*42 8b 44 8b 10 " // mov 0x10(%rbx,%r9,4),%eax
                       "^48 8b 16";       // mov (%rsi),%rdx
    struct isa_access access = DERIVE(code, {[BX] = 0x1000, [R9] = 3, [SI] = 0x9000});
    assert_address(access, ORIGIN_EXACT, 0x101c);
    assert_int_equal(access.access, ACCESS_LOAD);
    assert_int_equal(access.size, 4);
    assert_true(access.has_base);
    assert_int_equal(access.base_register, 3);
    assert_int_equal(access.base_value, 0x1000);
    assert_int_equal(access.displacement, 0x10);
}

TEST(locked_forms_are_atomic) {
    const char *added = "*f0 48 ff 05 f8 ff 0f 00 " // lock incq table(%rip)
                        "^c3";                      // ret
    const char *exchanged = "*87 07 "               // xchg %eax,(%rdi)
                            "^c3";                  // ret
    const char *plain = "*ff 07 "                   // incl (%rdi)
                        "^c3";                      // ret
    assert_address(DERIVE(added), ORIGIN_EXACT, TABLE_START);
    assert_int_equal(DERIVE(added).access, ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC);
    assert_int_equal(DERIVE(exchanged).access, ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC);
    assert_int_equal(DERIVE(plain).access, ACCESS_LOAD | ACCESS_STORE);
}

TEST(a_fence_is_charged_to_the_store_before_it) {
    const char *store = "*48 89 47 10 "         // mov %rax,0x10(%rdi)
                        "ff c3 "                // inc %ebx
                        "f0 83 44 24 c0 00 "    // lock addl $0,-0x40(%rsp)
                        "^c3";                  // ret
    const char *marked = "*89 47 0c "           // mov %eax,0xc(%rdi)
                         "c6 04 1e 00 "         // movb $0,(%rsi,%rbx,1)
                         "0f ae f0 "            // mfence
                         "^c3";                 // ret
    const char *moved = "48 89 47 10 "          // mov %rax,0x10(%rdi)
                        "48 ff c7 "             // inc %rdi
                        "*f0 83 44 24 c0 00 "   // lock addl $0,-0x40(%rsp)
                        "^c3";                  // ret
    const char *counted = "48 89 47 10 "        // mov %rax,0x10(%rdi)
                          "*f0 83 44 24 c0 01 " // lock addl $1,-0x40(%rsp)
                          "^c3";                // ret
    struct isa_access access = DERIVE(store, {[DI] = 0x1000, [SP] = 0x7000});
    assert_address(access, ORIGIN_EXACT, 0x1010);
    assert_int_equal(access.access, ACCESS_STORE | ACCESS_ATOMIC);
    assert_address(DERIVE(marked, {[DI] = 0x1000, [SI] = 0x9000}), ORIGIN_EXACT, 0x100c);
    assert_address(DERIVE(moved, {[DI] = 0x1000, [SP] = 0x7000}), ORIGIN_EXACT, 0x6fc0);
    assert_address(DERIVE(counted, {[DI] = 0x1000, [SP] = 0x7000}), ORIGIN_EXACT, 0x6fc0);
}

TEST(operands_that_touch_nothing) {
    const char *code[] = {
        "48 8d 47 08 "    // lea 8(%rdi),%rax
        "^c3",            // ret
        "66 0f 1f 04 00 " // nopw 0(%rax,%rax,1)
        "^c3",            // ret
        "0f 18 0f "       // prefetcht0 (%rdi)
        "^c3",            // ret
        "48 8b 07 "       // mov (%rdi),%rax
        "0f 05 "          // syscall
        "^c3",            // ret
    };
    for (size_t i = 0; i < COUNT_OF(code); i++) {
        struct isa_access access = DERIVE(code[i]);
        assert_no_address(access, REASON_NO_ACCESS);
        assert_true(access.access_known && !access.access);
    }
}

TEST(the_stack_pointer_is_wound_back) {
    const char *push = "*53 "        // push %rbx
                       "^c3";        // ret
    const char *pop = "*5b "         // pop %rbx
                      "^c3";         // ret
    const char *leave = "*c9 "       // leave
                        "^c3";       // ret
    const char *returned = "*ff d0 " // call *%rax
                           "^c3";    // ret
    assert_address(DERIVE(push, {[SP] = 0x7000}), ORIGIN_EXACT, 0x7000);
    assert_address(DERIVE(pop, {[SP] = 0x7000}), ORIGIN_EXACT, 0x6ff8);
    assert_address(DERIVE(leave, {[SP] = 0x7000}), ORIGIN_EXACT, 0x6ff8);
    assert_address(DERIVE(returned, {[SP] = 0x7000}), ORIGIN_EXACT, 0x6ff8);
}

TEST(an_entry_is_charged_only_to_a_call_that_leads_there) {
    const char *direct = "*e8 01 00 00 00 "      // call 1f
                         "c3 "                   // ret
                         "/^c3";                 // 1: ret
    const char *through_stub = "e8 01 00 00 00 " // call 1f
                               "c3 "             // ret
                               "/eb 00 "         // 1: jmp 2f
                               "/^c3";           // 2: ret
    struct isa_access access = DERIVE(direct, {[SP] = STACK_START}, .stack = {CODE_START + 5});
    assert_address(access, ORIGIN_EXACT, STACK_START);
    assert_true(access.in_caller);
    assert_no_address(DERIVE(through_stub, {[SP] = STACK_START}, .stack = {CODE_START + 5}),
                      REASON_JUMP_TARGET);
}

TEST(strings) {
    const char *once = "*48 a5 "             // movsq
                       "^c3";                // ret
    const char *running = "48 8b 13 "        // mov (%rbx),%rdx
                          "^f3 aa";          // rep stosb
    const char *finished = "b9 0c 00 00 00 " // mov $12,%ecx
                           "*f3 48 ab "      // rep stosq
                           "^c3";            // ret
    const char *empty = "31 c9 "             // xor %ecx,%ecx
                        "*f3 48 ab "         // rep stosq
                        "^c3";               // ret
    assert_address(DERIVE(once, {[SI] = 0x1008, [DI] = 0x2008}), ORIGIN_EXACT, 0x2000);
    assert_address(DERIVE(running, {[CX] = 9, [DI] = 0x2000}), ORIGIN_EXACT, 0x2000);
    assert_address(DERIVE(finished, {[DI] = 0x2060}), ORIGIN_RECOMPUTED, 0x2000);
    assert_no_address(DERIVE(empty, {[DI] = 0x2060}), REASON_OVERWRITTEN);
    assert_no_address(DERIVE(running, {[CX] = 9, [FLAGS] = DIRECTION}), REASON_UNSUPPORTED);
}

TEST(a_copy_is_charged_to_both_strings) {
    const char *code = "^f3 a4"; // rep movsb
    unsigned loads = 0;
    for (uint64_t left = 1; left <= 200; left++) {
        struct isa_access access = DERIVE(code, {[CX] = left, [SI] = 0x1000, [DI] = 0x2000});
        assert_address(access, ORIGIN_EXACT, access.access == ACCESS_LOAD ? 0x1000 : 0x2000);
        loads += access.access == ACCESS_LOAD;
    }
    assert_in_range(loads, 70, 130);
}

TEST(thread_locals_need_the_thread_pointer) {
    const char *code = "*64 48 ff 04 25 f0 ff ff ff " // incq %fs:-16
                       "^c3";                         // ret
    assert_address(DERIVE(code, .thread_pointer = 0x9000), ORIGIN_EXACT, 0x8ff0);
    assert_no_address(DERIVE(code), REASON_THREAD_LOCAL);
}

TEST(addresses_that_the_operand_does_not_give) {
    const char *code[] = {
        "*c4 e2 7d 90 14 8f "          // vpgatherdd %ymm0,(%rdi,%ymm1,4),%ymm2
        "^c3",                         // ret
        "*48 0f a3 07 "                // bt %rax,(%rdi)
        "^c3",                         // ret
        "*65 48 8b 04 25 08 00 00 00 " // mov %gs:8,%rax
        "^c3",                         // ret
        "*d7 "                         // xlat
        "^c3",                         // ret
    };
    for (size_t i = 0; i < COUNT_OF(code); i++)
        assert_no_address(DERIVE(code[i]), REASON_UNSUPPORTED);
}

TEST(a_short_address_wraps) {
    const char *code = "*67 8b 47 08 " // mov 8(%edi),%eax
                       "^c3";          // ret
    assert_address(DERIVE(code, {[DI] = 0x1fffffffc}), ORIGIN_EXACT, 4);
}

TEST(an_index_is_recomputed_through_inverted_steps) {
    const char *code = "48 89 c8 "             // mov %rcx,%rax
                       "48 c1 e8 27 "          // shr $39,%rax
                       "48 69 c9 6d 4e c6 41 " // imul $0x41c64e6d,%rcx,%rcx
                       "48 81 c1 39 30 00 00 " // add $12345,%rcx
                       "*48 8b 04 c7 "         // mov (%rdi,%rax,8),%rax
                       "^c3";                  // ret
    uint64_t before = 0x123456789abcdef0;
    assert_address(DERIVE(code, {[CX] = before * 0x41c64e6d + 12345, [DI] = 0x1000}),
                   ORIGIN_RECOMPUTED, 0x1000 + (before >> 39) * 8);
}

TEST(an_xorshift_is_undone) {
    const char *code = "0f b7 c1 "    // movzwl %cx,%eax
                       "48 89 ca "    // mov %rcx,%rdx
                       "48 c1 ea 07 " // shr $7,%rdx
                       "48 31 d1 "    // xor %rdx,%rcx
                       "31 d2 "       // xor %edx,%edx
                       "*8b 04 87 "   // mov (%rdi,%rax,4),%eax
                       "^c3";         // ret
    uint64_t before = 0xfedcba9876543210;
    assert_address(DERIVE(code, {[CX] = before ^ before >> 7, [DI] = 0x1000, [FLAGS] = ZERO}),
                   ORIGIN_RECOMPUTED, 0x1000 + 0x3210 * 4);
}

TEST(a_spill_is_reloaded_from_the_stack_copy) {
    const char *kept = "48 8b 45 f8 "                 // mov -8(%rbp),%rax
                       "*48 8b 40 08 "                // mov 8(%rax),%rax
                       "^c3";                         // ret
    const char *perhaps_overwritten = "48 8b 45 f8 "  // mov -8(%rbp),%rax
                                      "48 89 32 "     // mov %rsi,(%rdx)
                                      "48 8b 17 "     // mov (%rdi),%rdx
                                      "*48 8b 40 08 " // mov 8(%rax),%rax
                                      "^c3";          // ret
    const char *overwritten = "48 8b 45 f8 "          // mov -8(%rbp),%rax
                              "c6 45 fb 00 "          // movb $0,-5(%rbp)
                              "*48 8b 40 08 "         // mov 8(%rax),%rax
                              "^c3";                  // ret
    struct isa_case sample = {
        kept, {[SP] = STACK_START, [BP] = STACK_START + 16}, .stack = {0, 0x1000}};
    assert_address(derive_case("x86_64", &sample), ORIGIN_RECOMPUTED, 0x1008);
    sample.code = perhaps_overwritten;
    assert_no_address(derive_case("x86_64", &sample), REASON_OVERWRITTEN);
    sample.code = overwritten;
    assert_no_address(derive_case("x86_64", &sample), REASON_OVERWRITTEN);
}

TEST(nothing_is_carried_across_a_call) {
    const char *code = "49 89 d8 "  // mov %rbx,%r8
                       "ff d2 "     // call *%rdx
                       "*4d 8b 00 " // mov (%r8),%r8
                       "^c3";       // ret
    assert_no_address(DERIVE(code, {[BX] = 0x1000}), REASON_OVERWRITTEN);
}

TEST(paths_must_agree_or_be_ruled_out) {
    const char *by_flags = "48 89 f0 "   // mov %rsi,%rax
                           "85 d2 "      // test %edx,%edx
                           "74 03 "      // je 1f
                           "48 89 f8 "   // mov %rdi,%rax
                           "*48 8b 00 "  // 1: mov (%rax),%rax
                           "^c3";        // ret
    const char *undecided = "48 89 f0 "  // mov %rsi,%rax
                            "83 3a 00 "  // cmpl $0,(%rdx)
                            "74 03 "     // je 1f
                            "48 89 f8 "  // mov %rdi,%rax
                            "ff c1 "     // 1: inc %ecx
                            "*48 8b 00 " // mov (%rax),%rax
                            "^c3";       // ret
    assert_address(DERIVE(by_flags, {[SI] = 0x1000, [DI] = 0x2000, [FLAGS] = ZERO}),
                   ORIGIN_RECOMPUTED, 0x1000);
    assert_address(DERIVE(by_flags, {[SI] = 0x1000, [DI] = 0x2000, [DX] = 1}), ORIGIN_RECOMPUTED,
                   0x2000);
    assert_no_address(DERIVE(undecided, {[SI] = 0x1000, [DI] = 0x2000, [CX] = 1}),
                      REASON_OVERWRITTEN);
}

TEST(flags_settle_a_jump_target) {
    const char *fell = "85 d2 "      // test %edx,%edx
                       "74 03 "      // je 1f
                       "*48 8b 07 "  // mov (%rdi),%rax
                       "^c3";        // 1: ret
    const char *jumped = "85 d2 "    // test %edx,%edx
                         "74 03 "    // je 1f
                         "48 8b 07 " // mov (%rdi),%rax
                         "^c3";      // 1: ret
    const char *either = "72 03 "    // jc 1f
                         "48 03 07 " // add (%rdi),%rax
                         "^c3";      // 1: ret
    assert_address(DERIVE(fell, {[DX] = 1, [DI] = 0x1000}), ORIGIN_EXACT, 0x1000);
    assert_no_address(DERIVE(jumped, {[FLAGS] = ZERO}), REASON_NO_ACCESS);
    struct isa_access access = DERIVE(either, {[AX] = 1, [FLAGS] = CARRY});
    assert_no_address(access, REASON_JUMP_TARGET);
    assert_false(access.access_known);
}

TEST(a_compare_is_fused_with_its_branch) {
    const char *code = "*48 39 77 08 " // cmp %rsi,8(%rdi)
                       "74 01 "        // je 1f
                       "c3 "           // ret
                       "^c3";          // 1: ret
    assert_address(DERIVE(code, {[DI] = 0x1000, [FLAGS] = ZERO}), ORIGIN_EXACT, 0x1008);
}

TEST(a_jump_table_can_lead_past_a_load) {
    const char *jumped = "48 8d 15 f9 ff 0f 00 " // lea table(%rip),%rdx
                         "48 63 04 82 "          // movslq (%rdx,%rax,4),%rax
                         "48 01 d0 "             // add %rdx,%rax
                         "ff e0 "                // jmp *%rax
                         "48 8b 0f "             // mov (%rdi),%rcx
                         "^c3";                  // ret
    const char *fell = "48 8d 15 f9 ff 0f 00 "   // lea table(%rip),%rdx
                       "48 63 04 82 "            // movslq (%rdx,%rax,4),%rax
                       "48 01 d0 "               // add %rdx,%rax
                       "ff e0 "                  // jmp *%rax
                       "*48 8b 0f "              // mov (%rdi),%rcx
                       "^c3";                    // ret
    struct isa_case sample = {
        jumped,
        {[AX] = CODE_START + 19, [DI] = 0x1000},
        .table = {CODE_START + 16 - TABLE_START, CODE_START + 19 - TABLE_START}};
    assert_no_address(derive_case("x86_64", &sample), REASON_NO_ACCESS);
    sample.code = fell;
    sample.registers[AX] = CODE_START + 16;
    assert_address(derive_case("x86_64", &sample), ORIGIN_EXACT, 0x1000);
}

TEST(an_unread_table_can_lead_anywhere) {
    const char *code = "ff 24 c2 " // jmp *(%rdx,%rax,8)
                       "48 8b 0f " // mov (%rdi),%rcx
                       "^c3";      // ret
    assert_no_address(DERIVE(code), REASON_JUMP_TARGET);
}

TEST(a_cold_part_can_jump_back) {
    const char *either = "78 04 "              // js 2f
                         "48 8b 0f "           // mov (%rdi),%rcx
                         "^c3 "                // 1: ret
                         "/b9 07 00 00 00 "    // 2: mov $7,%ecx
                         "eb f8";              // jmp 1b
    const char *ruled_out = "78 04 "           // js 2f
                            "*48 8b 0f "       // mov (%rdi),%rcx
                            "^c3 "             // 1: ret
                            "/b9 07 00 00 00 " // 2: mov $7,%ecx
                            "eb f8";           // jmp 1b
    assert_no_address(DERIVE(either, {[CX] = 7}), REASON_JUMP_TARGET);
    assert_address(DERIVE(ruled_out, {[CX] = 8, [DI] = 0x1000}), ORIGIN_EXACT, 0x1000);
}

TEST(a_cold_part_is_entered_only_from_its_function) {
    const char *code = "78 04 "     // js 2f
                       "*48 8b 0f " // mov (%rdi),%rcx
                       "^c3 "       // 1: ret
                       "/48 8b 0e " // 2: mov (%rsi),%rcx
                       "eb fa";     // jmp 1b
    assert_address(DERIVE(code, {[DI] = 0x1000}), ORIGIN_EXACT, 0x1000);
}

TEST(a_list_walk_gives_its_next_address) {
    const char *code = "*48 8b 40 08 " // 1: mov 8(%rax),%rax
                       "^48 85 c0 "    // test %rax,%rax
                       "75 f7 "        // jne 1b
                       "c3";           // ret
    assert_address(DERIVE(code, {[AX] = 0x1000}), ORIGIN_RESAMPLED, 0x1008);
    struct isa_access access = DERIVE(code, {[AX] = 0});
    assert_no_address(access, REASON_OVERWRITTEN);
    assert_true(access.wants_breakpoint);
    isa_resample(isa_named("x86_64"), (uint64_t[ISA_REGISTERS]){[AX] = 0x2000}, &access);
    assert_address(access, ORIGIN_RESAMPLED, 0x2008);
    assert_int_equal(access.base_value, 0x2000);
}

TEST(a_walk_that_may_stop_is_not_guessed) {
    const char *code = "*48 8b 00 "    // 1: mov (%rax),%rax
                       "^48 39 70 08 " // cmp %rsi,8(%rax)
                       "75 f7 "        // jne 1b
                       "c3";           // ret
    assert_no_address(DERIVE(code, {[AX] = 0x1000}), REASON_OVERWRITTEN);
}

TEST(a_spin_loop_is_marked_and_its_locked_instruction_is_not) {
    const char *paused = "87 07 "      // 1: xchg %eax,(%rdi)
                         "85 c0 "      // test %eax,%eax
                         "74 0c "      // je 3f
                         "f3 90 "      // 2: pause
                         "^8b 07 "     // mov (%rdi),%eax
                         "85 c0 "      // test %eax,%eax
                         "75 f8 "      // jne 2b
                         "ff c0 "      // inc %eax
                         "eb ee "      // jmp 1b
                         "48 ff 06 "   // 3: incq (%rsi)
                         "eb e9";      // jmp 1b
    const char *locking = "*87 07 "    // 1: xchg %eax,(%rdi)
                          "^f3 90 "    // pause
                          "85 c0 "     // test %eax,%eax
                          "75 f8 "     // jne 1b
                          "c3";        // ret
    const char *working = "f3 90 "     // 1: pause
                          "83 3f 00 "  // cmpl $0,(%rdi)
                          "75 f9 "     // jne 1b
                          "*48 8b 06 " // mov (%rsi),%rax
                          "^eb f4";    // jmp 1b
    struct isa_access access = DERIVE(paused, {[DI] = 0x1000});
    assert_true(access.spin);
    assert_int_equal(access.access, 0);
    assert_address(access, ORIGIN_LOCK, 0x1000);
    assert_false(DERIVE(locking).spin);
    assert_false(DERIVE(working, {[FLAGS] = ZERO}).spin);
}

TEST(a_backoff_loop_names_the_lock_that_it_returns_to) {
    const char *code = "b9 40 00 00 00 " // 1: mov $64,%ecx
                       "f3 90 "          // 2: pause
                       "^ff c9 "         // dec %ecx
                       "75 fa "          // jne 2b
                       "8b 47 04 "       // mov 4(%rdi),%eax
                       "85 c0 "          // test %eax,%eax
                       "75 ee "          // jne 1b
                       "c3";             // ret
    assert_address(DERIVE(code, {[CX] = 50, [DI] = 0x1000}), ORIGIN_LOCK, 0x1004);
}

TEST(code_that_cannot_be_swept_is_not_guessed) {
    assert_no_address(DERIVE("48 8b ^07 c3"), REASON_NO_CODE);
    assert_no_address(DERIVE("48 8b 07 ^90 06 eb fc"), REASON_NO_CODE);
    assert_no_address(DERIVE("c3 ^"), REASON_NO_CODE);
}

TEST(the_load_of_an_update_stores_back) {
    // mov (%rbx,%r12,8),%rax; add $1,%rax; mov %rax,(%rbx,%r12,8)
    assert_true(stores_back_case("x86_64", "*4a 8b 04 e3  48 83 c0 01  4a 89 04 e3"));
    // mov 0x100(%rip),%eax; mov %eax,0xfa(%rip), and then the same text at another address
    assert_true(stores_back_case("x86_64", "*8b 05 00 01 00 00  89 05 fa 00 00 00"));
    assert_false(stores_back_case("x86_64", "*8b 05 00 01 00 00  89 05 00 01 00 00"));
    // mov (%rbx),%eax; then mov %eax,(%rbx) after inc %rbx, and after a branch
    assert_false(stores_back_case("x86_64", "*8b 03  48 ff c3  89 03"));
    assert_false(stores_back_case("x86_64", "*8b 03  85 c0  75 02  89 03  c3"));
    // mov (%rbx),%rbx; mov %rax,(%rbx)
    assert_false(stores_back_case("x86_64", "*48 8b 1b  48 89 03"));
}

TEST(disassembly) {
    struct isa_decoder *decoder = isa_decoder_create(isa_named("x86_64"));
    struct isa_line line;
    isa_disassemble(decoder, (const uint8_t *)"\x48\x8b\x47\x08\x90", 5, 0x1000, &line);
    assert_int_equal(line.length, 4);
    assert_non_null(strstr(line.text, "0x8(%rdi), %rax"));
    isa_disassemble(decoder, (const uint8_t *)"\x48\x8b", 2, 0x1000, &line);
    assert_int_equal(line.length, 1);
    assert_string_equal(line.text, "(bad)");
    isa_decoder_destroy(decoder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_previous_instruction_is_charged),
        cmocka_unit_test(locked_forms_are_atomic),
        cmocka_unit_test(a_fence_is_charged_to_the_store_before_it),
        cmocka_unit_test(operands_that_touch_nothing),
        cmocka_unit_test(the_stack_pointer_is_wound_back),
        cmocka_unit_test(an_entry_is_charged_only_to_a_call_that_leads_there),
        cmocka_unit_test(strings),
        cmocka_unit_test(a_copy_is_charged_to_both_strings),
        cmocka_unit_test(thread_locals_need_the_thread_pointer),
        cmocka_unit_test(addresses_that_the_operand_does_not_give),
        cmocka_unit_test(a_short_address_wraps),
        cmocka_unit_test(an_index_is_recomputed_through_inverted_steps),
        cmocka_unit_test(an_xorshift_is_undone),
        cmocka_unit_test(a_spill_is_reloaded_from_the_stack_copy),
        cmocka_unit_test(nothing_is_carried_across_a_call),
        cmocka_unit_test(paths_must_agree_or_be_ruled_out),
        cmocka_unit_test(flags_settle_a_jump_target),
        cmocka_unit_test(a_compare_is_fused_with_its_branch),
        cmocka_unit_test(a_jump_table_can_lead_past_a_load),
        cmocka_unit_test(an_unread_table_can_lead_anywhere),
        cmocka_unit_test(a_cold_part_can_jump_back),
        cmocka_unit_test(a_cold_part_is_entered_only_from_its_function),
        cmocka_unit_test(a_list_walk_gives_its_next_address),
        cmocka_unit_test(a_walk_that_may_stop_is_not_guessed),
        cmocka_unit_test(a_spin_loop_is_marked_and_its_locked_instruction_is_not),
        cmocka_unit_test(a_backoff_loop_names_the_lock_that_it_returns_to),
        cmocka_unit_test(code_that_cannot_be_swept_is_not_guessed),
        cmocka_unit_test(the_load_of_an_update_stores_back),
        cmocka_unit_test(disassembly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
