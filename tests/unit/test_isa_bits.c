// Whatever is concluded from some bits of an operation's values must be true of the whole values.
#include "isa/bits.h"
#include "support/unit.h"

static uint64_t random_number(uint64_t *seed) {
    uint64_t number = random_next(seed);
    return (uint64_t)((int64_t)number >> random_below(seed, 64)) >> random_below(seed, 2) * 33;
}

static struct bits partly(uint64_t *seed, uint64_t number) {
    uint64_t masks[] = {UINT64_MAX,
                        UINT64_MAX,
                        0,
                        random_next(seed),
                        low_mask(random_below(seed, 64)),
                        ~low_mask(random_below(seed, 64))};
    uint64_t known = masks[random_below(seed, COUNT_OF(masks))];
    return (struct bits){known, number & known};
}

static int64_t as_signed(uint64_t number, unsigned width) {
    return (int64_t)(number << (64 - width)) >> (64 - width);
}

static uint64_t reference(enum opcode code, unsigned width, uint64_t a, uint64_t b, uint64_t c) {
    a &= low_mask(width);
    b &= low_mask(width);
    unsigned count = b % width;
    uint64_t results[] = {
        [OP_COPY] = a,
        [OP_ADD] = a + b,
        [OP_SUBTRACT] = a - b,
        [OP_MULTIPLY] = a * b,
        [OP_MULTIPLY_HIGH] = (uint64_t)((__uint128_t)a * b >> width),
        [OP_DIVIDE] = b ? a / b : 0,
        [OP_REMAINDER] = b ? a % b : 0,
        [OP_AND] = a & b,
        [OP_OR] = a | b,
        [OP_XOR] = a ^ b,
        [OP_SHIFT_LEFT] = a << count,
        [OP_SHIFT_RIGHT] = a >> count,
        [OP_SHIFT_SIGNED] = (uint64_t)(as_signed(a, width) >> count),
        [OP_ROTATE_RIGHT] = a >> count | a << (width - count) % width,
        [OP_EQUAL] = a == b,
        [OP_BELOW] = a < b,
        [OP_LESS] = as_signed(a, width) < as_signed(b, width),
        [OP_SELECT] = c & 1 ? a : b,
    };
    return code == OP_SIGN_EXTEND ? (uint64_t)as_signed(a, width) : results[code] & low_mask(width);
}

TEST(conclusions_are_true) {
    uint64_t seed = 1;
    for (int round = 0; round < 400000; round++) {
        struct op op = {OP_COPY + random_below(&seed, OP_SELECT), 8 << random_below(&seed, 4)};
        uint64_t whole[] = {random_number(&seed), random_number(&seed), random_below(&seed, 2)};
        uint64_t out = reference(op.code, op.width, whole[0], whole[1], whole[2]);
        struct bits in[3];
        for (unsigned i = 0; i < 3; i++)
            in[i] = partly(&seed, whole[i]);
        struct bits result = bits_result(&op, in);
        assert_int_equal(result.value, out & result.known);
        if (bits_complete(in[0]) && bits_complete(in[1]) && bits_complete(in[2]) && whole[1] & 0xff)
            assert_true(bits_complete(result));
        for (unsigned i = 0; i < 3; i++) {
            struct bits input = bits_input(&op, in, partly(&seed, out), i);
            assert_int_equal(input.value, whole[i] & input.known);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(conclusions_are_true)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
