// The AArch64 decoder, on any host. See support/isa_case.h for the marks in the code.
#include "support/address_oracle.h"
#include "support/isa_case.h"
#include "support/unit.h"

#include <string.h>

enum {
    SP = 31,
    PC
};
enum {
    ATOMIC_UPDATE = ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC
};

#define DERIVE(...) derive_case("aarch64", &(struct isa_case){__VA_ARGS__})

TEST(loads_and_stores) {
    static const struct {
        uint64_t address;
        unsigned access, size;
        const char *code;
    } cases[] = {
        {0x1010, ACCESS_LOAD, 8, "*f9400820"},                  // ldr x0, [x1, #16]
        {0xffd, ACCESS_STORE, 2, "*781fd020"},                  // sturh w0, [x1, #-3]
        {0xff8, ACCESS_LOAD, 4, "*b8a2d820"},                   // ldrsw x0, [x1, w2, sxtw #2]
        {0xff8, ACCESS_LOAD, 8, "*f8408420"},                   // ldr x0, [x1], #8
        {0x1000, ACCESS_STORE, 16, "*3c820c20"},                // str q0, [x1, #32]!
        {0x7000, ACCESS_STORE, 16, "*a9bd7bfd"},                // stp x29, x30, [sp, #-48]!
        {0x6fd0, ACCESS_LOAD, 16, "*a8c37bfd"},                 // ldp x29, x30, [sp], #48
        {0xfe0, ACCESS_LOAD, 32, "*4cdfa020"},                  // ld1 {v0.16b, v1.16b}, [x1], #32
        {CODE_START + 64, ACCESS_LOAD, 8, "*5c000200"},         // ldr d0, .+64
        {0x1000, ACCESS_LOAD, 4, "*88dffc20"},                  // ldar w0, [x1]
        {0x1000, ACCESS_LOAD, 8, "*f8bfc020"},                  // ldapr x0, [x1]
        {0x1000, ACCESS_LOAD | ACCESS_ATOMIC, 4, "*885ffc20"},  // ldaxr w0, [x1]
        {0x1000, ACCESS_STORE | ACCESS_ATOMIC, 8, "*c803fc20"}, // stlxr w3, x0, [x1]
        {0x1000, ATOMIC_UPDATE, 8, "*f8e00020"},                // ldaddal x0, x0, [x1]
        {0x1000, ATOMIC_UPDATE, 1, "*38a08020"},                // swpab w0, w0, [x1]
        {0x1000, ATOMIC_UPDATE, 4, "*88e0fc23"},                // casal w0, w3, [x1]
        {0x1000, ATOMIC_UPDATE, 16, "*48247c26"},               // casp x4, x5, x6, x7, [x1]
        {0x1000, ACCESS_STORE, 0, "*d50b7421"},                 // dc zva, x1
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *code = format_string("%s ^d65f03c0", cases[i].code);
        struct isa_access access = DERIVE(code, {[1] = 0x1000, [2] = 0xfffffffe, [SP] = 0x7000});
        assert_address(access, ORIGIN_EXACT, cases[i].address);
        assert_int_equal(access.access, cases[i].access);
        assert_int_equal(access.size, cases[i].size);
    }
}

TEST(what_has_no_address) {
    const char *prefetch = "f9800020 "  // prfm pldl1keep, [x1]
                           "^d65f03c0"; // ret
    const char *returned = "d63f0020 "  // blr x1
                           "^d65f03c0"; // ret
    const char *scalable = "*c5c1c020 " // ld1d z0.d, p0/z, [x1, z1.d]
                           "^d65f03c0"; // ret
    const char *swapped = "*f8208021 "  // swp x0, x1, [x1]
                          "^d65f03c0";  // ret
    assert_no_address(DERIVE(prefetch), REASON_NO_ACCESS);
    assert_no_address(DERIVE(returned), REASON_NO_ACCESS);
    assert_no_address(DERIVE(scalable), REASON_UNSUPPORTED);
    assert_no_address(DERIVE(swapped), REASON_OVERWRITTEN);
}

TEST(addresses_are_recomputed) {
    const char *global = "90000800 "     // adrp x0, table
                         "*f9400c00 "    // ldr x0, [x0, #24]
                         "^d65f03c0";    // ret
    const char *gather = "d3484c40 "     // ubfx x0, x2, #8, #12
                         "9b031042 "     // madd x2, x2, x3, x4
                         "*f8607820 "    // ldr x0, [x1, x0, lsl #3]
                         "^d65f03c0";    // ret
    const char *spilled = "f94007e0 "    // ldr x0, [sp, #8]
                          "1e612800 "    // fadd d0, d0, d1
                          "*f9400000 "   // ldr x0, [x0]
                          "^d65f03c0";   // ret
    const char *converted = "f94007e0 "  // ldr x0, [sp, #8]
                            "9e780000 "  // fcvtzs x0, d0
                            "*f9400000 " // ldr x0, [x0]
                            "^d65f03c0"; // ret
    assert_address(DERIVE(global), ORIGIN_RECOMPUTED, TABLE_START + 24);
    assert_address(DERIVE(gather, {[1] = 0x1000, [2] = 0x7654321 * 5 + 9, [3] = 5, [4] = 9}),
                   ORIGIN_RECOMPUTED, 0x1000 + 0x543 * 8);
    assert_address(DERIVE(spilled, {[SP] = STACK_START}, .stack = {0, 0x1000}), ORIGIN_RECOMPUTED,
                   0x1000);
    assert_no_address(DERIVE(converted, {[SP] = STACK_START}, .stack = {0, 0x1000}),
                      REASON_OVERWRITTEN);
}

TEST(a_jump_target_is_settled_without_flags) {
    const char *fell = "eb03005f "    // cmp x2, x3
                       "54000048 "    // b.hi 1f
                       "*f9400020 "   // ldr x0, [x1]
                       "^d65f03c0";   // 1: ret
    const char *jumped = "eb03005f "  // cmp x2, x3
                         "54000048 "  // b.hi 1f
                         "f9400020 "  // ldr x0, [x1]
                         "^d65f03c0"; // 1: ret
    assert_address(DERIVE(fell, {[1] = 0x1000, [2] = 5, [3] = 5}), ORIGIN_EXACT, 0x1000);
    assert_no_address(DERIVE(jumped, {[2] = 6, [3] = 5}), REASON_NO_ACCESS);
}

TEST(a_switch_can_lead_wherever_its_register_points) {
    const char *code = "d61f0040 "  // br x2
                       "f9400020 "  // ldr x0, [x1]
                       "^d65f03c0"; // ret
    assert_no_address(DERIVE(code, {[2] = CODE_START + 8}), REASON_JUMP_TARGET);
}

TEST(a_list_walk_gives_its_next_address) {
    const char *code = "*f9400400 " // 1: ldr x0, [x0, #8]
                       "^b5ffffe0 " // cbnz x0, 1b
                       "d65f03c0";  // ret
    assert_address(DERIVE(code, {0x1000}), ORIGIN_RESAMPLED, 0x1008);
}

TEST(a_yield_loop_is_marked) {
    const char *code = "d503203f "  // 1: yield
                       "^88dffc20 " // ldar w0, [x1]
                       "3707ffc0 "  // tbnz w0, #0, 1b
                       "d65f03c0";  // ret
    struct isa_access access = DERIVE(code, {1, 0x1000});
    assert_true(access.spin);
    assert_address(access, ORIGIN_LOCK, 0x1000);
}

static bool two_words_at(void *context, uint64_t address, struct isa_function *function) {
    *function = (struct isa_function){CODE_START, 8, context};
    return address - CODE_START < 8;
}

static bool writes_back(const cs_insn *instruction) {
    return strchr(instruction->op_str, '!') || strstr(instruction->op_str, "], ");
}

TEST(random_loads_and_stores_agree_with_capstone) {
    struct oracle oracle;
    oracle_init(&oracle, isa_named("aarch64"));
    uint64_t seed = 7, registers[ISA_REGISTERS];
    for (int round = 0; round < 20000; round++) {
        uint32_t words[8] = {((uint32_t)random_next(&seed) | 1 << 27) & ~(1 << 25), 0xd65f03c0};
        for (unsigned i = 0; i < ISA_REGISTERS; i++)
            registers[i] = random_next(&seed);
        struct isa_code code = {words, two_words_at};
        oracle_skip(&oracle);
        registers[PC] = CODE_START;
        for (int step = 0; step < 2; step++)
            oracle_step(&oracle, &code, &(struct isa_sample){registers}, (uint8_t *)words);
        registers[PC] += 4;
        if (oracle.past[0].decoded && !writes_back(oracle.instruction))
            oracle_step(&oracle, &code, &(struct isa_sample){registers}, (uint8_t *)(words + 1));
    }
    struct oracle_counts counts = oracle.counts;
    oracle_deinit(&oracle);
    assert_int_equal(counts.wrong, 0);
    assert_true(counts.confirmed[ORIGIN_EXACT] > 4000);
}

TEST(the_load_of_an_update_stores_back) {
    // ldr x0,[x1]; add x0,x0,#1; str x0,[x1], and the same after ldr x0,[x1],#8
    assert_true(stores_back_case("aarch64", "*f9400020 91000400 f9000020"));
    assert_false(stores_back_case("aarch64", "*f8408420 91000400 f9000020"));
}

TEST(disassembly) {
    static const struct {
        uint32_t word;
        const char *text;
    } cases[] = {{0xf9400820, "ldr x0, [x1, #0x10]"},
                 {0xf8e003e2, "ldaddal x0, x2, [sp]"},
                 {0x08e0fc23, "casalb w0, w3, [x1]"},
                 {0x02000000, ".inst 0x02000000"}};
    struct isa_decoder *decoder = isa_decoder_create(isa_named("aarch64"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct isa_line line;
        isa_disassemble(decoder, (const uint8_t *)&cases[i].word, 4, 0, &line);
        assert_string_equal(line.text, cases[i].text);
    }
    isa_decoder_destroy(decoder);
}

// Of the last word.
static uint64_t paged_address(const uint32_t *words, size_t size) {
    struct isa_decoder *decoder = isa_decoder_create(isa_named("aarch64"));
    uint64_t address =
        isa_paged_address(decoder, (struct isa_function){CODE_START, size, (const uint8_t *)words},
                          CODE_START + size - 4);
    isa_decoder_destroy(decoder);
    return address;
}

#define PAGED(...) paged_address((uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__})

TEST(an_offset_completes_the_page_of_an_adrp) {
    const uint32_t adrp_x1 = 0xb0000001, other_adrp_x1 = 0xd0000001, adrp_x19 = 0xb0000013;
    const uint32_t load_x1_16 = 0xf9400820, load_x19_16 = 0xf9400a60, call = 0x94001000;
    const uint32_t skip_one = 0xb4000042; // cbz x2, .+8
    assert_int_equal(PAGED(adrp_x1, load_x1_16), CODE_START + 0x1010);
    assert_int_equal(PAGED(0xf0ffffe1, 0x91010020), CODE_START - 0x1000 + 0x40); // add x0,x1,#64
    assert_int_equal(PAGED(adrp_x19, skip_one, call, load_x19_16), CODE_START + 0x1010);
    assert_int_equal(PAGED(adrp_x1, call, load_x1_16), 0);
    assert_int_equal(PAGED(adrp_x1, 0xf9400021, load_x1_16), 0); // ldr x1,[x1]
    assert_int_equal(PAGED(adrp_x1, skip_one, other_adrp_x1, load_x1_16), 0);
    assert_int_equal(PAGED(skip_one, adrp_x1, load_x1_16), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_and_stores),
        cmocka_unit_test(what_has_no_address),
        cmocka_unit_test(addresses_are_recomputed),
        cmocka_unit_test(a_jump_target_is_settled_without_flags),
        cmocka_unit_test(a_switch_can_lead_wherever_its_register_points),
        cmocka_unit_test(a_list_walk_gives_its_next_address),
        cmocka_unit_test(a_yield_loop_is_marked),
        cmocka_unit_test(random_loads_and_stores_agree_with_capstone),
        cmocka_unit_test(the_load_of_an_update_stores_back),
        cmocka_unit_test(disassembly),
        cmocka_unit_test(an_offset_completes_the_page_of_an_adrp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
