#include "expr/value_tests.h"

static bool from_to(uint64_t low, uint64_t high, struct value_test *test) {
    *test = (struct value_test){UINT64_MAX, low, high - low};
    return true;
}

static bool comparison(enum op op, uint64_t constant, struct value_test *test) {
    switch (op) {
    case OP_EQUAL:
        return from_to(constant, constant, test);
    case OP_UNEQUAL:
        return from_to(constant + 1, constant - 1, test);
    case OP_LESS:
        return constant && from_to(0, constant - 1, test);
    case OP_AT_MOST:
        return from_to(0, constant, test);
    case OP_GREATER:
        return constant < UINT64_MAX && from_to(constant + 1, UINT64_MAX, test);
    case OP_AT_LEAST:
        return from_to(constant, UINT64_MAX, test);
    default:
        return false;
    }
}

// What passes is shifted left, once it is cut down to what a shift right can give.
static bool through_shift(uint64_t shift, struct value_test *test) {
    uint64_t largest = UINT64_MAX >> shift, low = test->low, high = low + test->span;
    if (low > largest && high >= low)
        return false;
    low = low > largest ? 0 : low;
    high = min_u64(high, largest);
    *test = (struct value_test){test->mask << shift, low << shift, (high - low) << shift};
    return true;
}

bool value_test_of(struct value_bits bits, enum op op, uint64_t constant, struct value_test *test) {
    if (!comparison(op, constant, test) || !through_shift(bits.shift, test))
        return false;
    test->mask &= bits.mask;
    return true;
}

bool value_bits_through(enum op op, uint64_t constant, struct value_bits *bits) {
    if (op == OP_AND)
        bits->mask &= constant;
    else if (op == OP_SHIFT_RIGHT && constant < 64 - bits->shift)
        *bits = (struct value_bits){bits->mask << constant, bits->shift + constant};
    else
        return false;
    return true;
}
