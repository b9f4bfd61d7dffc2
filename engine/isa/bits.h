// Numbers of which only some bits are known, and what each operation lets one conclude of them,
// from its inputs to its result and back.
#pragma once

#include "isa/instruction.h"

struct bits {
    uint64_t known;
    uint64_t value; // 0 where not known
};

#define NO_BITS ((struct bits){0, 0})

static inline struct bits bits_of(uint64_t value) {
    return (struct bits){UINT64_MAX, value};
}

static inline bool bits_complete(struct bits bits) {
    return bits.known == UINT64_MAX;
}

static inline bool bits_agree(struct bits a, struct bits b) {
    return !((a.value ^ b.value) & a.known & b.known);
}

static inline uint64_t low_mask(unsigned width) {
    return width >= 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
}

// What is known of the low `width` bits alone.
static inline struct bits bits_low(struct bits bits, unsigned width) {
    return (struct bits){bits.known & low_mask(width), bits.value & low_mask(width)};
}

static inline struct bits bits_zero_extend(struct bits bits, unsigned width) {
    return (struct bits){bits.known | ~low_mask(width), bits.value & low_mask(width)};
}

// The result of an operation on `in` (a, b and c). A load gives only its width.
struct bits bits_result(const struct op *op, const struct bits in[3]);
// What the result and the other inputs say of input number `which`.
struct bits bits_input(const struct op *op, const struct bits in[3], struct bits out,
                       unsigned which);
