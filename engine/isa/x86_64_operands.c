#include "isa/x86_64_operands.h"

#include "isa/bits.h"

#define WIDEST_VECTOR 64

struct isa_operand x86_operand(const struct x86 *x86, const ZydisDecodedOperand *operand) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct isa_operand result = {
        .displacement = memory->disp.value,
        .base = x86_slot(memory->base),
        .index = x86_slot(memory->index),
        .shift = memory->scale ? __builtin_ctz(memory->scale) : 0,
        .narrow = x86->decoded.address_width == 32,
        .thread_local =
            memory->segment == ZYDIS_REGISTER_FS && memory->type == ZYDIS_MEMOP_TYPE_MEM,
    };
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP) {
        result.base = SLOT_HERE;
        result.displacement += x86->decoded.length;
    }
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && result.base == RSP) {
        bool pushes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        result = operand_at(RSP, pushes ? -(operand->size / 8) : 0);
    }
    return result;
}

static bool only_hints(const ZydisDecodedInstruction *decoded) {
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_MPX:
        return true;
    default:
        return false;
    }
}

static bool is_access(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions &&
           (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB);
}

// Whether the address is more than the sum that the operand shows.
static bool has_hidden_terms(const struct x86 *x86, const ZydisDecodedOperand *operand) {
    switch (x86->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        return x86->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    case ZYDIS_MNEMONIC_POP:
        return operand == x86->operands && x86_slot(operand->mem.base) == RSP;
    case ZYDIS_MNEMONIC_XLAT:
    case ZYDIS_MNEMONIC_ENTER:
        return true;
    default:
        return operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
               operand->mem.segment == ZYDIS_REGISTER_GS ||
               x86->decoded.meta.category == ZYDIS_CATEGORY_AMX_TILE;
    }
}

static unsigned access_of(const struct x86 *x86, const ZydisDecodedOperand *operand) {
    bool locked = x86->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                  x86->decoded.mnemonic == ZYDIS_MNEMONIC_XCHG;
    return (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_LOAD : 0) |
           (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_STORE : 0) |
           (locked ? ACCESS_ATOMIC : 0);
}

void x86_declare_access(struct x86 *x86) {
    const ZydisDecodedOperand *chosen = NULL;
    for (unsigned i = 0; i < x86->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &x86->operands[i];
        if (is_access(operand) &&
            (!chosen || (x86->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP &&
                         x86_slot(operand->mem.base) == RDI)))
            chosen = operand;
    }
    if (!chosen || only_hints(&x86->decoded))
        return;
    struct instruction *instruction = &x86->emitter->instruction;
    if (has_hidden_terms(x86, chosen)) {
        instruction->unsupported = true;
        instruction->access = access_of(x86, chosen);
        return;
    }
    x86->memory = chosen;
    emit_access(x86->emitter, x86_operand(x86, chosen), access_of(x86, chosen), chosen->size / 8);
}

static bool is_high_byte(ZydisRegister reg) {
    return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

unsigned x86_read(struct x86 *x86, unsigned index) {
    const ZydisDecodedOperand *operand = &x86->operands[index];
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return emit_constant(x86->emitter, operand->imm.value.u);
    if (operand == x86->memory && operand->size <= 64)
        return emit(x86->emitter, OP_LOAD, operand->size, SLOT_ADDRESS, SLOT_NONE);
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return SLOT_NONE;
    unsigned slot = x86_slot(operand->reg.value);
    return is_high_byte(operand->reg.value) ? emit_with(x86->emitter, OP_SHIFT_RIGHT, 16, slot, 8)
                                            : slot;
}

static void write_register(struct emitter *emitter, ZydisRegister reg, unsigned value) {
    unsigned slot = x86_slot(reg), width = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (slot == SLOT_NONE)
        return;
    if (width >= 32) {
        emit_set(emitter, slot, width, value);
        return;
    }
    value = emit(emitter, OP_COPY, width, value, SLOT_NONE);
    if (is_high_byte(reg))
        value = emit_with(emitter, OP_SHIFT_LEFT, 16, value, 8);
    emit_set(emitter, slot, 64,
             emit_merge(emitter, slot, is_high_byte(reg) ? 0xff00 : low_mask(width), value));
}

void x86_write(struct x86 *x86, unsigned index, unsigned value) {
    const ZydisDecodedOperand *operand = &x86->operands[index];
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        write_register(x86->emitter, operand->reg.value, value);
    } else if (is_access(operand)) {
        unsigned size = operand->size / 8;
        bool bounded = operand == x86->memory && size && size <= WIDEST_VECTOR &&
                       x86->decoded.meta.category != ZYDIS_CATEGORY_STRINGOP;
        emit_store(x86->emitter, bounded ? SLOT_ADDRESS : SLOT_NONE, bounded ? size : 8, value);
    }
}

void x86_forget_outputs(struct x86 *x86) {
    for (unsigned i = 0; i < x86->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &x86->operands[i];
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            emit_set(x86->emitter, x86_slot(operand->reg.value), 64, SLOT_NONE);
        else
            x86_write(x86, i, SLOT_NONE);
    }
    const ZydisAccessedFlags *flags = x86->decoded.cpu_flags;
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        emit_forget_flags(x86->emitter);
}
