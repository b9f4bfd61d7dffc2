// Reads and writes the operands of a decoded x86-64 instruction, as operations.
#pragma once

#include "isa/x86_64.h"

struct x86 {
    struct emitter *emitter;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const ZydisDecodedOperand *memory; // the one whose address is in SLOT_ADDRESS, or NULL
    unsigned width;
};

struct isa_operand x86_operand(const struct x86 *x86, const ZydisDecodedOperand *operand);
// Chooses the memory operand that samples are charged to, and declares its access.
void x86_declare_access(struct x86 *x86);
// The result may be the register's own slot, with more bits than the operand has.
unsigned x86_read(struct x86 *x86, unsigned index);
void x86_write(struct x86 *x86, unsigned index, unsigned value);
// For an instruction that is not modelled: forgets all that it may write.
void x86_forget_outputs(struct x86 *x86);
