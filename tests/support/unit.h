// What every unit test includes: cmocka, checks on errors, scratch files and seeded numbers.
#pragma once

#include "base/error.h"
#include "support/offers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
#define assert_fails(call, part_of_message) check_fails(call, part_of_message, __FILE__, __LINE__)
#define skip_because(reason)                                                                       \
    do {                                                                                           \
        printf("# skipped: %s\n", reason);                                                         \
        skip();                                                                                    \
    } while (0)
#define need(offer)                                                                                \
    do {                                                                                           \
        const char *reason_ = why_not_offered(offer);                                              \
        if (reason_)                                                                               \
            skip_because(reason_);                                                                 \
    } while (0)

void check_ok(struct error *error, const char *file, int line);
void check_fails(struct error *error, const char *part_of_message, const char *file, int line);

// A path in a folder that is removed at exit. The string lives until then.
const char *scratch_path(const char *name);
// A path under MOBJ_SHARED, or NULL when there is no such file.
const char *shared_path(const char *name);

uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t bound);
// How many random cases to try: a third as many under a sanitizer, which is ten times as slow.
size_t case_count(size_t usual);
