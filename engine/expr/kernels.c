#ifndef __clang__
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic")
#endif

#include "expr/kernels.h"

#include "base/simd.h"

#include <string.h>

#define EACH_ROW for (size_t i = 0; i < count; i++)

#define BINARY_CASES(right)                                                                        \
    BINARY_CASE(OP_ADD, a[i] + (right))                                                            \
    BINARY_CASE(OP_SUBTRACT, a[i] - (right))                                                       \
    BINARY_CASE(OP_MULTIPLY, a[i] * (right))                                                       \
    BINARY_CASE(OP_AND, a[i] & (right))                                                            \
    BINARY_CASE(OP_OR, a[i] | (right))                                                             \
    BINARY_CASE(OP_XOR, a[i] ^ (right))                                                            \
    BINARY_CASE(OP_SHIFT_LEFT, a[i] << ((right)&63) & -(uint64_t)((right) < 64))                   \
    BINARY_CASE(OP_SHIFT_RIGHT, a[i] >> ((right)&63) & -(uint64_t)((right) < 64))                  \
    BINARY_CASE(OP_EQUAL, a[i] == (right))                                                         \
    BINARY_CASE(OP_UNEQUAL, a[i] != (right))                                                       \
    BINARY_CASE(OP_LESS, a[i] < (right))                                                           \
    BINARY_CASE(OP_AT_MOST, a[i] <= (right))                                                       \
    BINARY_CASE(OP_GREATER, a[i] > (right))                                                        \
    BINARY_CASE(OP_AT_LEAST, a[i] >= (right))

#define BINARY_CASE(op, result)                                                                    \
    case op:                                                                                       \
        EACH_ROW out[i] = (result);                                                                \
        break;

static const uint8_t all_known[BATCH_ROWS] = {[0 ... BATCH_ROWS - 1] = 1};

ALWAYS_INLINE const uint8_t *known_rows(const struct step *step, int operand) {
    return step->operands[operand].known ? step->operands[operand].known : all_known;
}

// Granlund and Montgomery's division by an invariant: a multiply and two shifts.
ALWAYS_INLINE void divide_by_constant(uint64_t *restrict out, const uint64_t *a, uint64_t divisor,
                                      size_t count) {
    if (divisor == 1) {
        memcpy(out, a, count * sizeof *out);
        return;
    }
    // Times rise slowly, so a batch of them mostly has one quotient.
    uint64_t quotient = a[0] / divisor, floor = quotient * divisor, differs = 0;
    if (a[count - 1] - floor < divisor && floor <= UINT64_MAX - divisor) {
        EACH_ROW differs |= a[i] - floor >= divisor;
        EACH_ROW out[i] = quotient;
        if (!differs)
            return;
    }
    int bits = (int)bit_width(divisor - 1);
    uint64_t magic = (uint64_t)(((((__uint128_t)1 << bits) - divisor) << 64) / divisor) + 1;
    EACH_ROW {
        uint64_t high = (uint64_t)((__uint128_t)a[i] * magic >> 64);
        out[i] = (high + ((a[i] - high) >> 1)) >> (bits - 1);
    }
}

ALWAYS_INLINE void with_constant(enum op op, uint64_t *restrict out, const uint64_t *a, uint64_t b,
                                 size_t count) {
    switch (op) {
        BINARY_CASES(b)
    default:
        divide_by_constant(out, a, b, count);
        if (op == OP_REMAINDER)
            EACH_ROW out[i] = a[i] - out[i] * b;
    }
}

ALWAYS_INLINE void with_vector(enum op op, uint64_t *restrict out, const uint64_t *a,
                               const uint64_t *b, size_t count) {
    switch (op) {
        BINARY_CASES(b[i])
        BINARY_CASE(OP_DIVIDE, b[i] ? a[i] / b[i] : 0)
    default:
        EACH_ROW out[i] = b[i] ? a[i] % b[i] : 0;
    }
}

ALWAYS_INLINE const uint8_t *binary(const struct step *step) {
    enum op op = step->node->op;
    size_t count = step->count;
    struct vector a = step->operands[0], b = step->operands[1];
    if (step->right_is_constant) {
        with_constant(op, step->values, a.values, step->constant, count);
        return a.known;
    }
    with_vector(op, step->values, a.values, b.values, count);
    bool divides = op == OP_DIVIDE || op == OP_REMAINDER;
    if (!step->may_be_unknown || (!divides && !(a.known && b.known)))
        return a.known ? a.known : b.known;
    uint8_t *restrict known = step->known;
    const uint8_t *known_a = known_rows(step, 0), *known_b = known_rows(step, 1);
    EACH_ROW known[i] = known_a[i] & known_b[i];
    if (divides)
        EACH_ROW known[i] &= b.values[i] != 0;
    return known;
}

ALWAYS_INLINE const uint8_t *logical(const struct step *step) {
    size_t count = step->count;
    uint64_t *restrict out = step->values;
    const uint64_t *a = step->operands[0].values, *b = step->operands[1].values;
    bool is_either = step->node->op == OP_EITHER;
    if (!step->operands[0].known && !step->operands[1].known) {
        with_vector(is_either ? OP_OR : OP_AND, out, a, b, count);
        return NULL;
    }
    uint8_t *restrict known = step->known;
    const uint8_t *known_a = known_rows(step, 0), *known_b = known_rows(step, 1);
    uint8_t flip = !is_either; // makes the truth that settles the result 1
    EACH_ROW {
        uint8_t settled =
            (known_a[i] & ((uint8_t)a[i] ^ flip)) | (known_b[i] & ((uint8_t)b[i] ^ flip));
        out[i] = settled ^ flip;
        known[i] = settled | (known_a[i] & known_b[i]);
    }
    return known;
}

ALWAYS_INLINE const uint8_t *choose(const struct step *step) {
    size_t count = step->count;
    uint64_t *restrict out = step->values;
    const uint64_t *test = step->operands[0].values;
    const uint64_t *then = step->operands[1].values, *otherwise = step->operands[2].values;
    EACH_ROW out[i] = otherwise[i] ^ ((then[i] ^ otherwise[i]) & -(uint64_t)(test[i] != 0));
    if (!step->operands[1].known && !step->operands[2].known)
        return step->operands[0].known;
    uint8_t *restrict known = step->known;
    const uint8_t *known_test = known_rows(step, 0);
    const uint8_t *known_then = known_rows(step, 1), *known_otherwise = known_rows(step, 2);
    EACH_ROW {
        uint8_t taken = test[i] != 0;
        known[i] = known_test[i] & ((taken & known_then[i]) | ((taken ^ 1) & known_otherwise[i]));
    }
    return known;
}

ALWAYS_INLINE const uint8_t *unknown_where_all_ones(const struct step *step) {
    if (!step->may_be_unknown)
        return NULL;
    size_t count = step->count;
    uint8_t *restrict known = step->known;
    const uint8_t *known_before = known_rows(step, 0);
    const uint64_t *values = step->values;
    EACH_ROW known[i] = known_before[i] & (values[i] != UINT64_MAX);
    return known;
}

// A binary search, each step for all rows before the next, so that their loads overlap. It finds
// the last pair that does not start above the value.
ALWAYS_INLINE void search_pairs(const struct lookup *lookup, const uint64_t *a, size_t count,
                                uint64_t *restrict out) {
    const uint64_t *pairs = lookup->numbers;
    memset(out, 0, count * sizeof *out);
    for (size_t left = lookup->count / 2; left > 1; left -= left / 2) {
        size_t half = left / 2 * 2;
        EACH_ROW out[i] += half & -(uint64_t)(pairs[out[i] + half] <= a[i]);
    }
    EACH_ROW out[i] = (pairs[out[i]] <= a[i]) & (a[i] <= pairs[out[i] + 1]);
}

#ifdef __x86_64__
FOR_AVX512 static size_t look_up_avx512(const struct lookup *lookup, const uint64_t *a,
                                        size_t count, uint64_t *restrict out) {
    const uint64_t *numbers = lookup->numbers;
    __m512i end = _mm512_set1_epi64((int64_t)lookup->count);
    size_t done = 0;
    for (; done + 8 <= count; done += 8) {
        __m512i places = _mm512_loadu_si512(a + done);
        places = _mm512_maskz_mov_epi64(_mm512_cmplt_epu64_mask(places, end), places);
        _mm512_storeu_si512(out + done, GATHER_64(numbers, places));
    }
    return done;
}
#endif

ALWAYS_INLINE const uint8_t *look_up(const struct step *step) {
    size_t count = step->count;
    uint64_t *restrict out = step->values;
    const uint64_t *a = step->operands[0].values;
    struct lookup lookup = *step->node->lookup;
    if (step->node->op == OP_LOOKUP) {
        for (size_t i = IF_AVX512(look_up_avx512(&lookup, a, count, out)); i < count; i++)
            out[i] = lookup.numbers[a[i] < lookup.count ? a[i] : 0];
        return unknown_where_all_ones(step);
    }
    if (step->node->op == OP_TEST) {
        EACH_ROW out[i] = lookup.truths[a[i] < lookup.count ? a[i] : 0];
        return step->operands[0].known;
    }
    if (lookup.members.count) {
        key_index_find_all(&lookup.members, a, 0, count, out);
        EACH_ROW out[i] = out[i] != 0;
    } else {
        search_pairs(&lookup, a, count, out);
    }
    return step->operands[0].known;
}

ALWAYS_INLINE const uint8_t *run(const struct step *step) {
    size_t count = step->count;
    uint64_t *restrict out = step->values;
    const uint64_t *a = step->operands[0].values;
    const uint8_t *known_a = known_rows(step, 0);
    switch (step->node->op) {
    case OP_KEY:
        memcpy(out, a, count * sizeof *out);
        break;
    case OP_KNOWN:
        EACH_ROW out[i] = known_a[i];
        return NULL;
    case OP_POPCOUNT:
        EACH_ROW out[i] = (uint64_t)__builtin_popcountll(a[i]);
        return step->operands[0].known;
    case OP_LOOKUP:
    case OP_TEST:
    case OP_MEMBER:
        return look_up(step);
    case OP_BOTH:
    case OP_EITHER:
        return logical(step);
    case OP_CHOOSE:
        return choose(step);
    default:
        return binary(step);
    }
    return unknown_where_all_ones(step);
}

ALWAYS_INLINE void zero_unknown(uint64_t *restrict values, const uint8_t *known, size_t count) {
    EACH_ROW values[i] &= -(uint64_t)known[i];
}

#define DEFINE_KERNELS(name, target)                                                               \
    target static const uint8_t *run_##name(const struct step *step) {                             \
        return run(step);                                                                          \
    }                                                                                              \
    target static void zero_unknown_##name(uint64_t *values, const uint8_t *known, size_t count) { \
        zero_unknown(values, known, count);                                                        \
    }                                                                                              \
    static const struct kernels name = {run_##name, zero_unknown_##name};

DEFINE_KERNELS(portable, )
DEFINE_KERNELS(wide, FOR_WIDE)
#ifdef __x86_64__
DEFINE_KERNELS(avx512, FOR_AVX512)
#endif

const struct kernels *kernels_choose(void) {
#ifdef __x86_64__
    if (simd_level() == SIMD_AVX512)
        return &avx512;
#endif
    return simd_level() == SIMD_WIDE ? &wide : &portable;
}
