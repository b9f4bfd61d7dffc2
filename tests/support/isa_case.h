// A sample in a few lines of machine code, for the decoder's tests.
#pragma once

#include "isa/awaited.h"
#include "isa/system_call.h"

#define CODE_START 0x400000
#define TABLE_START 0x500000
#define STACK_START 0x7000

struct isa_case {
    // Hexadecimal bytes, or whole words for AArch64, at CODE_START. `^` comes before the
    // instruction at the IP, `*` before the one to be named (else the IP), and `/` between
    // functions.
    const char *code;
    uint64_t registers[ISA_REGISTERS]; // the IP is filled in
    uint64_t thread_pointer;
    uint64_t stack[4]; // a copy from STACK_START, unless all 0
    uint32_t table[4]; // read-only data at TABLE_START
};

// Fails the test unless the access's PC is the one that the case marks.
struct isa_access derive_case(const char *architecture, const struct isa_case *isa_case);
// The same, after the decoder has seen the `earlier` sample, which may be NULL, of the same code.
struct isa_access derive_case_after(const char *architecture, const struct isa_case *earlier,
                                    const struct isa_case *isa_case);

struct call_case {
    bool is_after_call;
    struct isa_system_call call;
    uint64_t polled;
};

struct call_case system_call_case(const char *architecture, const struct isa_case *isa_case);
// What the loop round the instruction that `*` marks waits for.
enum awaited awaited_case(const char *architecture, const char *code);
// What isa_stores_back says of the instruction that `*` marks.
bool stores_back_case(const char *architecture, const char *code);

#define assert_address(found, expected_origin, expected_address)                                   \
    do {                                                                                           \
        struct isa_access found_ = (found);                                                        \
        assert_true(found_.has_address);                                                           \
        assert_int_equal(found_.origin, expected_origin);                                          \
        assert_int_equal(found_.address, expected_address);                                        \
    } while (0)

#define assert_no_address(found, expected_reason)                                                  \
    do {                                                                                           \
        struct isa_access found_ = (found);                                                        \
        assert_false(found_.has_address);                                                          \
        assert_int_equal(found_.reason, expected_reason);                                          \
    } while (0)
