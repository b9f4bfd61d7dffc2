#include "isa/bits.h"

static struct bits masked(uint64_t known, uint64_t value) {
    return (struct bits){known, value & known};
}

static uint64_t largest(struct bits bits) {
    return bits.value | ~bits.known;
}

static uint64_t zeros(struct bits bits) {
    return bits.known & ~bits.value;
}

static struct bits inverted(struct bits bits) {
    return masked(bits.known, ~bits.value);
}

static unsigned known_low_bits(struct bits bits) {
    return bits_complete(bits) ? 64 : (unsigned)__builtin_ctzll(~bits.known);
}

static struct bits sign_extended(struct bits bits, unsigned width) {
    unsigned spare = 64 - width;
    return (struct bits){(uint64_t)((int64_t)(bits.known << spare) >> spare),
                         (uint64_t)((int64_t)(bits.value << spare) >> spare)};
}

// A carry is known where the smallest and the largest sums have the same one.
static struct bits sum(struct bits a, struct bits b, unsigned carry) {
    uint64_t least = a.value + b.value + carry, most = largest(a) + largest(b) + carry;
    return masked(a.known & b.known & ~(least ^ most), least);
}

static struct bits difference(struct bits a, struct bits b) {
    return sum(a, inverted(b), 1);
}

static struct bits product(struct bits a, struct bits b) {
    return masked(low_mask(known_low_bits((struct bits){a.known & b.known, 0})), a.value * b.value);
}

static uint64_t odd_inverse(uint64_t odd) {
    uint64_t inverse = odd; // right in 3 bits, which each of Newton's steps doubles
    for (int step = 0; step < 5; step++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

static struct bits other_factor(struct bits out, struct bits factor) {
    if (!bits_complete(factor) || !factor.value)
        return NO_BITS;
    unsigned twos = (unsigned)__builtin_ctzll(factor.value);
    return masked(low_mask(known_low_bits(out)) >> twos,
                  (out.value >> twos) * odd_inverse(factor.value >> twos));
}

static struct bits rotated(struct bits bits, unsigned count, unsigned width) {
    bits = bits_low(bits, width);
    if (!count)
        return bits;
    return (struct bits){bits.known >> count | bits.known << (width - count),
                         bits.value >> count | bits.value << (width - count)};
}

static bool shift_count(struct bits bits, unsigned width, unsigned *count) {
    *count = bits.value & (width - 1);
    return (bits.known & (width - 1)) == width - 1;
}

static struct bits shifted(enum opcode code, struct bits a, struct bits by, unsigned width) {
    unsigned count;
    if (!shift_count(by, width, &count))
        return NO_BITS;
    if (code == OP_SHIFT_LEFT)
        return (struct bits){a.known << count | low_mask(count), a.value << count};
    if (code == OP_ROTATE_RIGHT)
        return rotated(a, count, width);
    struct bits moved = {a.known >> count, a.value >> count};
    return code == OP_SHIFT_RIGHT ? bits_zero_extend(moved, width - count)
                                  : sign_extended(moved, width - count);
}

static struct bits unshifted(enum opcode code, struct bits out, struct bits by, unsigned width) {
    unsigned count;
    if (!shift_count(by, width, &count))
        return NO_BITS;
    if (code == OP_SHIFT_LEFT)
        return (struct bits){out.known >> count, out.value >> count};
    if (code == OP_ROTATE_RIGHT)
        return rotated(out, (width - count) % width, width);
    return (struct bits){out.known << count, out.value << count};
}

static struct bits below(struct bits a, struct bits b) {
    if (largest(a) < b.value)
        return bits_of(1);
    return a.value >= largest(b) ? bits_of(0) : bits_zero_extend(NO_BITS, 1);
}

static struct bits sign_flipped(struct bits bits, unsigned width) {
    return masked(bits.known, bits.value ^ UINT64_C(1) << (width - 1));
}

static struct bits equal(struct bits a, struct bits b) {
    if (!bits_agree(a, b))
        return bits_of(0);
    return bits_complete(a) && bits_complete(b) ? bits_of(1) : bits_zero_extend(NO_BITS, 1);
}

static struct bits selected(struct bits a, struct bits b, struct bits condition) {
    if (condition.known & 1)
        return condition.value & 1 ? a : b;
    return masked(a.known & b.known & ~(a.value ^ b.value), a.value);
}

static struct bits of_whole_numbers(enum opcode code, struct bits a, struct bits b,
                                    unsigned width) {
    if (!bits_complete(a) || !bits_complete(b))
        return NO_BITS;
    if (code == OP_MULTIPLY_HIGH)
        return bits_of((uint64_t)((__uint128_t)a.value * b.value >> width));
    if (!b.value)
        return NO_BITS;
    return bits_of(code == OP_DIVIDE ? a.value / b.value : a.value % b.value);
}

static struct bits untruncated_result(const struct op *op, const struct bits in[3]) {
    unsigned width = op->width;
    struct bits a = bits_zero_extend(in[0], width), b = bits_zero_extend(in[1], width);
    switch (op->code) {
    case OP_CONSTANT:
        return bits_of(op->constant);
    case OP_COPY:
        return a;
    case OP_ADD:
        return sum(a, b, 0);
    case OP_SUBTRACT:
        return difference(a, b);
    case OP_MULTIPLY:
        return product(a, b);
    case OP_MULTIPLY_HIGH:
    case OP_DIVIDE:
    case OP_REMAINDER:
        return of_whole_numbers(op->code, a, b, width);
    case OP_AND:
        return masked((a.known & b.known) | zeros(a) | zeros(b), a.value & b.value);
    case OP_OR:
        return masked((a.known & b.known) | a.value | b.value, a.value | b.value);
    case OP_XOR:
        return masked(a.known & b.known, a.value ^ b.value);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED:
    case OP_ROTATE_RIGHT:
        return shifted(op->code, a, b, width);
    case OP_EQUAL:
        return equal(a, b);
    case OP_BELOW:
        return below(a, b);
    case OP_LESS:
        return below(sign_flipped(a, width), sign_flipped(b, width));
    case OP_SELECT:
        return selected(a, b, in[2]);
    default:
        return NO_BITS;
    }
}

struct bits bits_result(const struct op *op, const struct bits in[3]) {
    if (op->code == OP_SIGN_EXTEND)
        return sign_extended(in[0], op->width);
    return bits_zero_extend(untruncated_result(op, in), op->width);
}

static struct bits select_condition(const struct bits in[3], struct bits out) {
    if (!bits_agree(in[0], out))
        return (struct bits){1, 0};
    return bits_agree(in[1], out) ? NO_BITS : (struct bits){1, 1};
}

static struct bits untruncated_input(const struct op *op, const struct bits in[3], struct bits out,
                                     unsigned which) {
    struct bits other = bits_zero_extend(in[!which], op->width);
    switch (op->code) {
    case OP_COPY:
    case OP_SIGN_EXTEND:
        return which ? NO_BITS : out;
    case OP_ADD:
        return difference(out, other);
    case OP_SUBTRACT:
        return which ? difference(other, out) : sum(out, other, 0);
    case OP_MULTIPLY:
        return other_factor(out, other);
    case OP_AND:
        return masked(out.value | (out.known & other.value), out.value);
    case OP_OR:
        return masked(zeros(out) | (out.known & zeros(other)), out.value);
    case OP_XOR:
        return masked(out.known & other.known, out.value ^ other.value);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED:
    case OP_ROTATE_RIGHT:
        return which ? NO_BITS : unshifted(op->code, out, other, op->width);
    case OP_EQUAL:
        return out.value & 1 ? other : NO_BITS;
    case OP_SELECT:
        return in[2].known & 1 && (in[2].value & 1) == !which ? out : NO_BITS;
    default:
        return NO_BITS;
    }
}

struct bits bits_input(const struct op *op, const struct bits in[3], struct bits out,
                       unsigned which) {
    out = bits_low(out, op->width);
    if (which == 2)
        return op->code == OP_SELECT ? select_condition(in, out) : NO_BITS;
    return bits_low(untruncated_input(op, in, out, which), op->width);
}
