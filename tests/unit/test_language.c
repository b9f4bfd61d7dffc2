// Values and error messages of expressions, with no experiment.
#include "query/objects/objects.h"
#include "query/objects/startup.h"
#include "support/unit.h"

#include <inttypes.h>
#include <string.h>

static struct objects *objects;
static string_list warnings;
static struct token_values given; // VADDR is 0x12345, TID is 7, and the rest are unknown

static int open_objects(void **state) {
    (void)state;
    given.known[TOKEN_VADDR] = given.known[TOKEN_TID] = true;
    given.values[TOKEN_VADDR] = 0x12345;
    given.values[TOKEN_TID] = 7;
    return objects_start(NULL, NULL, 0, false, &warnings, &objects) != NULL;
}

static int close_objects(void **state) {
    (void)state;
    objects_destroy(objects);
    string_list_deinit(&warnings);
    return 0;
}

// The value in decimal, "?" for unknown, or the error's message.
static char *outcome(const char *text) {
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    CLEANUP(error_cleanup)
    struct error *error =
        objects_formula(objects, (struct expr_request){text, ROLE_VALUE}, &formula);
    uint64_t value;
    if (error)
        return copy_string(error->message);
    return formula_evaluate(formula, &given, &value) ? format_string("%" PRIu64, value)
                                                     : copy_string("?");
}

static void expect(const char *text, const char *wanted) {
    AUTO_FREE char *got = outcome(text);
    if (strcmp(got, wanted) != 0)
        fail_msg("%s gave %s, not %s", text, got, wanted);
}

static void expect_all(const char *const (*rows)[2], size_t count) {
    for (size_t i = 0; i < count; i++)
        expect(rows[i][0], rows[i][1]);
}

TEST(literals) {
    static const char *const rows[][2] = {
        {"0b101", "5"},
        {"0XfF", "255"},
        {"017", "15"},
        {"10UL+1u+1llu", "12"},
        {"true+True+FALSE", "2"},
        {"250ms", "250000000"},
        {"1.5s", "1500000000"},
        {".5MS", "500000"},
        {"3us", "3000"},
        {"2min", "120000000000"},
        {"010ns", "10"},
        {"0.000000001s", "1"},
        {"1.2500000000000000000000000ms", "1250000"},
        {"18446744073709551615", "18446744073709551615"},
        {"18446744073.709551615s", "18446744073709551615"},
        {"5\u00a0\u2212\t2\n", "3"},
    };
    expect_all(rows, COUNT_OF(rows));
}

TEST(operators_and_functions) {
    static const char *const rows[][2] = {
        {"1+2*3", "7"},
        {"1|2^3&4", "3"},
        {"1 OR 0 and 0", "1"},
        {"not 0 + 1", "2"},
        {"+3", "3"},
        {"1<<64", "0"},
        {"VADDR>>64", "0"},
        {"VADDR<<-1", "0"},
        {"vaddr/64", "1165"},
        {"VADDR%64", "5"},
        {"100/TID", "14"},
        {"3<TID", "1"},
        {"LWPID", "7"},
        {"va_line", "1165"},
        {"BITS(VADDR,15,8)", "35"},
        {"BITS(-1,63,0)", "18446744073709551615"},
        {"BITS(255,TID,TID)", "1"},
        {"BITS(255,3,TID)", "?"},
        {"POPCOUNT(VADDR)", "7"},
        {"PARITY(VADDR)", "1"},
        {"parity(3)", "0"},
        {"RESAMPLED==ORIGIN_RESAMPLED", "1"},
        {"KIND_WAIT", "4"},
    };
    expect_all(rows, COUNT_OF(rows));
}

TEST(unknown_is_like_null) {
    static const char *const rows[][2] = {
        {"PADDR*0", "?"},
        {"PADDR>>64", "?"},
        {"PADDR==PADDR", "?"},
        {"!PADDR", "?"},
        {"1/0", "?"},
        {"1%(TID-7)", "?"},
        {"PADDR&&0", "0"},
        {"0&&PADDR", "0"},
        {"PADDR&&1", "?"},
        {"PADDR||2", "1"},
        {"PADDR||0", "?"},
        {"1?2:PADDR", "2"},
        {"PADDR?2:2", "?"},
        {"KNOWN(PADDR)", "0"},
        {"KNOWN(VADDR)", "1"},
        {"KNOWN(-1)", "0"},
        {"PHYSPC+PC_PAGESIZE+PC_LGRP+LWP_LGRP_HOME+PS_LGRP_HOME", "?"},
    };
    expect_all(rows, COUNT_OF(rows));
}

TEST(sets) {
    static const char *const rows[][2] = {
        {"TID IN (1,2,5..9)", "1"},
        {"TID in (1,2,8..9)", "0"},
        {"TID IN (7)", "1"},
        {"TID IN (0..-1)", "1"},
        {"TID IN (1,3,5,7,9,11)", "1"},
        {"TID+1 IN (1,3,5,7,9,11)", "0"},
        {"TID+5 IN (1,3,5,7,9,11)", "0"},
        {"TID IN (TID-1..TID+1)", "1"},
        {"TID IN (PADDR,7)", "1"},
        {"TID IN (PADDR,8)", "?"},
        {"PADDR IN (1,2)", "?"},
        {"(1,2) IN (2,1,3)", "1"},
        {"(1..4) IN (1,2,3)", "0"},
        {"(1,9) SOME IN (5..9)", "1"},
        {"(0..1000000) SOME IN (TID,VADDR)", "1"},
        {"((1,2),3) IN (1..3)", "1"},
        {"(2,3) ORDERED IN (1..4)", "1"},
        {"(3,2) ORDERED IN (1..4)", "0"},
        {"(2,4) ORDERED IN (1..4)", "0"},
        {"(TID,8) ORDERED IN (5..9)", "1"},
        {"1 IN (1,2) == 1", "1"},
        {"1<<1 IN (2,3)", "1"},
        {"FNAME(\u201ca\u201d) SOME IN STACK", "?"},
        {"1 IN DNAME('a')", "0"},
    };
    expect_all(rows, COUNT_OF(rows));
}

TEST(errors_say_where_and_what) {
    expect("1 + VADR*2", "<expression>:1:5: unknown object or token 'VADR'; did you mean VADDR?\n"
                         "    1 + VADR*2\n"
                         "        ^~~~");
    static const char *const rows[][2] = {
        {"", ":1:1: expected a value"},
        {"1+", ":1:3: expected a value"},
        {"1 2", ":1:3: expected an operator"},
        {"2*(1+2", ":1:3: this '(' is never closed"},
        {"1)", "closes nothing"},
        {"1=1", "write =="},
        {"1?2", "expected the ':'"},
        {"(1?2)", "expected the ':'"},
        {"1 SOME 2", "expected IN"},
        {"1,2", "or the end"},
        {"08", "octal"},
        {"0x", "no number"},
        {"0b2", "no number"},
        {"12abc", "no number"},
        {"1.5", "whole numbers"},
        {"1.5ns", "whole number of nanoseconds"},
        {"18446744073709551616", "64 bits"},
        {"0x10000000000000000", "64 bits"},
        {"18446744073.709551616s", "64 bits"},
        {"1 \x1b 2", "1 \\x1b 2"},
        {"VA_Lin", "did you mean VA_Line"},
        {"KNOWM(1)", "did you mean KNOWN"},
        {"BITS(1,2)", "BITS(x,hi,lo)"},
        {"BITS(1,2,3)", "hi >= lo"},
        {"KNOWN(1,2)", "number of arguments"},
        {"STACK", "is a set"},
        {"(1,2)+1", "is a set"},
        {"1 IN 1..2", "in parentheses"},
        {"1 IN (9..5)", "range is empty"},
        {"TID IN STACK", "only against constants"},
        {"STACK IN STACK", "only one side"},
        {"FNAME('a') IN STACKL", "holds no functions"},
        {"PC IN FNAME('a')", "against LEAF, SYMBOL or STACK"},
        {"DNAME('a') SOME IN STACK", "against DOBJ"},
        {"VADDR>>6 IN (1,DNAME('a'))", "against DOBJ"},
        {"DNAME('a') SOME IN FNAME('a')", "against DOBJ"},
        {"FNAME(main)", "unknown object"},
        {"FNAME(1)", "in quotes"},
        {"FNAME(\"a)", "quote is never closed"},
        {"FNAME('(')", "bad regular expression"},
        {"FNAME('*a')", "write .*"},
        {"FNAME('(a)\\1')", "back-references"},
        {"FNAME('(a*)*')", "may be empty"},
        {"(0..-1) IN (1..2)", "4096 comparisons"},
        {"OBJECT(TID)", "an object's name"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_FREE char *got = outcome(rows[i][0]);
        if (!strstr(got, rows[i][1]))
            fail_msg("%s gave %s, without %s", rows[i][0], got, rows[i][1]);
    }
}

static size_t warnings_of(const char *text) {
    size_t before = warnings.count;
    free(outcome(text));
    return warnings.count - before;
}

TEST(surprising_precedence_warns_once) {
    static const char *const surprising[] = {"PADDR&0xc0>>6", "VADDR&63==0", "1<<TID+1", "1<TID<9",
                                             "NOT TID IN (1,2)"};
    static const char *const plain[] = {"(PADDR&0xc0)>>6", "PADDR>>6&3", "VADDR&1<<6",
                                        "VADDR&(63==0)", "PADDR&0xc0>>6"};
    for (size_t i = 0; i < COUNT_OF(surprising); i++)
        assert_int_equal(warnings_of(surprising[i]), 1);
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_int_equal(warnings_of(plain[i]), 0);
}

TEST(shapes) {
    static const struct {
        const char *text, *token;
        uint64_t divisor;
        bool is_hex;
    } rows[] = {
        {"Vaddr", "VADDR", 1, true},
        {"VA_Line>>6", "VADDR", 4096, true},
        {"PADDR/64", "PADDR", 64, true},
        {"VADDR>255?VADDR>>6:-1", "VADDR", 64, true},
        {"Seconds/60", "TSTAMP", 60000000000, false},
        {"(TID?VADDR:-1)>>6", NULL, 0, true},
        {"(PADDR&0xc0)>>6", NULL, 0, true},
        {"VADDR>5?TID:PID", NULL, 0, false},
        {"PARITY(PADDR)", NULL, 0, false},
        {"5", NULL, 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        CLEANUP(formula_cleanup) struct formula *formula = NULL;
        assert_ok(
            objects_formula(objects, (struct expr_request){rows[i].text, ROLE_KEY}, &formula));
        struct shape shape = formula_shape(formula);
        assert_ptr_equal(shape.token, rows[i].token ? token_find(rows[i].token) : NULL);
        assert_int_equal(shape.divisor, rows[i].divisor);
        assert_int_equal(shape.is_hex, rows[i].is_hex);
    }
}

TEST(values_match_gprofng) {
    const char *path = shared_path("expressions.tsv");
    if (!path)
        skip_because("MOBJ_SHARED has no expressions.tsv");
    AUTO_TEXT struct text table = {0};
    assert_ok(text_read_file(&table, path, 1 << 20));
    size_t rows = 0;
    for (char *rest = table.bytes, *line; (line = strsep(&rest, "\n"));) {
        const char *text = strsep(&line, "\t");
        if (!line || *text == '#')
            continue;
        AUTO_FREE char *got = outcome(text);
        if (strcmp(starts_with(got, "<expression>") ? "ERROR" : got, line) != 0)
            fail_msg("%s gave %s, not %s", text, got, line);
        rows++;
    }
    assert_true(rows > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals),
        cmocka_unit_test(operators_and_functions),
        cmocka_unit_test(unknown_is_like_null),
        cmocka_unit_test(sets),
        cmocka_unit_test(errors_say_where_and_what),
        cmocka_unit_test(surprising_precedence_warns_once),
        cmocka_unit_test(shapes),
        cmocka_unit_test(values_match_gprofng),
    };
    return cmocka_run_group_tests(tests, open_objects, close_objects);
}
