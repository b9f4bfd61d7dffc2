// Every EXACT and RECOMPUTED address in real library code is the true one.
#include "support/address_oracle.h"
#include "support/unit.h"

#include <regex.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

static _Noreturn void query_for_ever(void) {
    sqlite3 *database;
    sqlite3_open(":memory:", &database);
    for (;;)
        sqlite3_exec(database,
                     "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 "
                     "FROM n LIMIT 300)"
                     " SELECT i, printf('%x', i * 7919 % 101) AS s FROM n;"
                     "CREATE INDEX by_s ON t(s); SELECT s, avg(i) FROM t GROUP BY s ORDER BY 2; "
                     "DROP TABLE t",
                     NULL, NULL, NULL);
}

static int compare_words(const void *left, const void *right) {
    return strcmp(left, right);
}

static _Noreturn void pack_text_for_ever(void) {
    static char words[512][32], packed[sizeof words], unpacked[sizeof words];
    regex_t pattern;
    regcomp(&pattern, "([0-4]+)\\.[5-9]*e", REG_EXTENDED);
    for (uint64_t seed = 1;;) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            snprintf(words[i], sizeof words[i], "%g", (double)random_below(&seed, 1 << 24));
        for (size_t i = 0; i < COUNT_OF(words); i += 8)
            words[i][0] += regexec(&pattern, words[i], 0, NULL, 0) == 0;
        qsort(words, COUNT_OF(words), sizeof words[0], compare_words);
        ZSTD_decompress(unpacked, sizeof unpacked, packed,
                        ZSTD_compress(packed, sizeof packed, words, sizeof words, 5));
    }
}

static void check_against_oracle(void (*work)(void)) {
    pid_t child = oracle_fork();
    if (child == 0)
        work();
    if (child < 0)
        skip_because("ptrace is denied");
    struct oracle oracle;
    oracle_init(&oracle, isa_host());
    oracle_trace(&oracle, child, 30, 400);
    struct oracle_counts counts = oracle.counts;
    oracle_deinit(&oracle);
    assert_int_equal(counts.wrong, 0);
    if (!counts.steps)
        skip_because("the machine cannot single-step");
    assert_true(counts.confirmed[ORIGIN_EXACT] > counts.accesses / 2);
    assert_true(counts.confirmed[ORIGIN_RECOMPUTED] > 0);
}

TEST(sqlite) {
    check_against_oracle(query_for_ever);
}

TEST(libc_and_zstd) {
    check_against_oracle(pack_text_for_ever);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sqlite), cmocka_unit_test(libc_and_zstd)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
