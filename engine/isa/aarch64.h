// What the parts of the AArch64 decoder share. Loads, stores and integer arithmetic are read from
// the instruction's bits, because Capstone 4 knows no LSE atomics and misreports what is written.
#pragma once

#include "isa/emit.h"

enum {
    ARM_FP = 29,
    ARM_LR,
    ARM_SP,
    ARM_PC,
    ARM_ZERO_REGISTER = 31
};

static inline uint32_t field(uint32_t word, unsigned low, unsigned width) {
    return word >> low & ((1u << width) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned low, unsigned width) {
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

// Register 31 is the zero register in these two; where it is SP, its number is its slot.
static inline unsigned arm_read(struct emitter *emitter, unsigned number) {
    return number == ARM_ZERO_REGISTER ? emit_constant(emitter, 0) : number;
}

static inline void arm_write(struct emitter *emitter, unsigned number, unsigned width,
                             unsigned value) {
    if (number < ARM_ZERO_REGISTER)
        emit_set(emitter, number, width, value);
}

unsigned arm_condition(struct emitter *emitter, unsigned code);

// Each returns false, before it has written anything, for an instruction that it does not model.
bool arm_lift_memory(struct emitter *emitter, uint32_t word);
bool arm_lift_immediate(struct emitter *emitter, uint32_t word);
bool arm_lift_register(struct emitter *emitter, uint32_t word);
