// Builds the operations of one instruction. Each call that computes returns the result's slot.
#pragma once

#include "isa/instruction.h"

#define MAX_OPS 48

struct emitter {
    struct instruction instruction; // its `ops` are not set: they are below
    struct op ops[MAX_OPS];
    unsigned temporaries;
};

// Conditions on the flags. An architecture's odd-numbered conditions are their negations.
enum condition {
    IF_ZERO,
    IF_BELOW,
    IF_BELOW_OR_ZERO,
    IF_LESS,
    IF_LESS_OR_ZERO,
    IF_SIGN,
    IF_OVERFLOW,
    IF_UNKNOWN,
};

unsigned emit_constant(struct emitter *emitter, uint64_t value);
unsigned emit(struct emitter *emitter, enum opcode code, unsigned width, unsigned a, unsigned b);
unsigned emit_with(struct emitter *emitter, enum opcode code, unsigned width, unsigned a,
                   uint64_t b);
unsigned emit_select(struct emitter *emitter, unsigned width, unsigned condition, unsigned a,
                     unsigned b);
// Zero-extends `width` bits of a value into a slot. From SLOT_NONE, it forgets the slot.
void emit_set(struct emitter *emitter, unsigned slot, unsigned width, unsigned value);
// Replaces the bits of `mask` in a slot, from a value that has no others.
unsigned emit_merge(struct emitter *emitter, unsigned into, uint64_t mask, unsigned value);

unsigned emit_address(struct emitter *emitter, const struct isa_operand *operand);
// Declares the instruction's access and puts its address in SLOT_ADDRESS. Call it before any
// register is written.
void emit_access(struct emitter *emitter, struct isa_operand operand, unsigned access,
                 unsigned size);
// To SLOT_NONE, it is a store that may have gone anywhere.
void emit_store(struct emitter *emitter, unsigned address, unsigned size, unsigned value);

unsigned emit_condition(struct emitter *emitter, enum condition condition, bool negated);
void emit_forget_flags(struct emitter *emitter);
void emit_result_flags(struct emitter *emitter, unsigned width, unsigned result); // zero and sign
void emit_compare_flags(struct emitter *emitter, unsigned width, unsigned a, unsigned b,
                        unsigned difference);

static inline struct isa_operand operand_at(unsigned base, int64_t displacement) {
    return (struct isa_operand){.base = base, .index = SLOT_NONE, .displacement = displacement};
}
