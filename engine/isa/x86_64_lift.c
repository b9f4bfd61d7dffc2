// What x86-64's integer instructions compute. Each lift_ function returns false, before it has
// written anything, for a form that it does not model.
#include "isa/x86_64_operands.h"

static bool same_registers(const struct x86 *x86) {
    return x86->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           x86->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           x86->operands[0].reg.value == x86->operands[1].reg.value;
}

static bool lift_move(struct x86 *x86, enum opcode extension, unsigned to, unsigned from) {
    x86_write(
        x86, to,
        emit(x86->emitter, extension, x86->operands[from].size, x86_read(x86, from), SLOT_NONE));
    return true;
}

static bool lift_arithmetic(struct x86 *x86, enum opcode code, bool writes) {
    struct emitter *emitter = x86->emitter;
    unsigned width = x86->width, a = x86_read(x86, 0), b = x86_read(x86, 1), result;
    if (!same_registers(x86))
        result = emit(emitter, code, width, a, b);
    else if (code == OP_XOR || code == OP_SUBTRACT)
        result = a = b = emit_constant(emitter, 0);
    else
        result = emit_with(emitter, OP_SHIFT_LEFT, width, a, code == OP_ADD);
    if (code == OP_SUBTRACT) {
        emit_compare_flags(emitter, width, a, b, result);
    } else {
        emit_result_flags(emitter, width, result);
        emit_set(emitter, SLOT_BELOW, 1,
                 code == OP_ADD ? emit(emitter, OP_BELOW, width, result, a)
                                : emit_constant(emitter, 0));
        emit_set(emitter, SLOT_LESS, 1, code == OP_ADD ? SLOT_NONE : SLOT_SIGN);
    }
    if (writes)
        x86_write(x86, 0, result);
    else
        emitter->instruction.fuses = x86->memory != NULL;
    return true;
}

static bool lift_step(struct x86 *x86, int64_t step) {
    unsigned result = emit_with(x86->emitter, OP_ADD, x86->width, x86_read(x86, 0), step);
    emit_result_flags(x86->emitter, x86->width, result);
    emit_set(x86->emitter, SLOT_LESS, 1, SLOT_NONE);
    x86_write(x86, 0, result);
    return true;
}

static bool set_result(struct x86 *x86, unsigned result, bool changes_flags) {
    x86_write(x86, 0, result);
    if (changes_flags)
        emit_forget_flags(x86->emitter);
    return true;
}

// The two last operands are the inputs; the first may be one of them.
static bool lift_binary(struct x86 *x86, enum opcode code, bool changes_flags) {
    unsigned last = x86->decoded.operand_count_visible - 1;
    if (x86->width < 32 || !last)
        return false;
    unsigned a = x86_read(x86, last - 1), b = x86_read(x86, last);
    if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_ROL)
        b = emit(x86->emitter, OP_SUBTRACT, 8, emit_constant(x86->emitter, 0), b);
    if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_ANDN)
        a = emit_with(x86->emitter, OP_XOR, 64, a, UINT64_MAX);
    return set_result(x86, emit(x86->emitter, code, x86->width, a, b), changes_flags);
}

static bool lift_wide_arithmetic(struct x86 *x86, bool divides) {
    struct emitter *emitter = x86->emitter;
    unsigned width = x86->width;
    if (width < 32)
        return false;
    unsigned b = x86_read(x86, 0), a = RAX;
    if (divides)
        a = emit_select(emitter, width, emit_with(emitter, OP_EQUAL, width, RDX, 0), RAX,
                        SLOT_NONE);
    unsigned low = emit(emitter, divides ? OP_DIVIDE : OP_MULTIPLY, width, a, b);
    emit_set(emitter, RDX, width,
             emit(emitter, divides ? OP_REMAINDER : OP_MULTIPLY_HIGH, width, a, b));
    emit_set(emitter, RAX, width, low);
    emit_forget_flags(emitter);
    return true;
}

static bool lift_exchange(struct x86 *x86) {
    unsigned first = emit(x86->emitter, OP_COPY, x86->width, x86_read(x86, 0), SLOT_NONE);
    x86_write(x86, 0, x86_read(x86, 1));
    x86_write(x86, 1, first);
    return true;
}

static void advance(struct emitter *emitter, unsigned slot, int64_t bytes) {
    emit_set(emitter, slot, 64, emit_with(emitter, OP_ADD, 64, slot, bytes));
}

static bool lift_push(struct x86 *x86) {
    if (x86->width != 64)
        return false;
    unsigned value = emit(x86->emitter, OP_COPY, 64, x86_read(x86, 0), SLOT_NONE);
    advance(x86->emitter, RSP, -8);
    emit_store(x86->emitter, RSP, 8, value);
    return true;
}

static bool lift_pop(struct x86 *x86) {
    if (x86->width != 64)
        return false;
    unsigned value = emit(x86->emitter, OP_LOAD, 64, RSP, SLOT_NONE);
    advance(x86->emitter, RSP, 8);
    x86_write(x86, 0, value);
    return true;
}

static bool lift_leave(struct x86 *x86) {
    if (x86->width != 64)
        return false;
    emit_set(x86->emitter, RSP, 64, emit_with(x86->emitter, OP_ADD, 64, RBP, 8));
    emit_set(x86->emitter, RBP, 64, emit(x86->emitter, OP_LOAD, 64, SLOT_ADDRESS, SLOT_NONE));
    return true;
}

static bool uses_string(const struct x86 *x86, unsigned slot) {
    for (unsigned i = 0; i < x86->decoded.operand_count; i++)
        if (x86->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            x86_slot(x86->operands[i].mem.base) == slot)
            return true;
    return false;
}

// The direction flag is clear: a sample that has it set is refused, and no path crosses its change.
static bool lift_string(struct x86 *x86) {
    struct emitter *emitter = x86->emitter;
    struct instruction *instruction = &emitter->instruction;
    ZydisInstructionAttributes attributes = x86->decoded.attributes;
    if (x86->decoded.address_width != 64 ||
        attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)) {
        instruction->unsupported = true;
        emit_set(emitter, RSI, 64, SLOT_NONE);
        emit_set(emitter, RDI, 64, SLOT_NONE);
        return false;
    }
    unsigned count = emit_constant(emitter, 1);
    if (attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) {
        instruction->repeat =
            uses_string(x86, RSI) && uses_string(x86, RDI) ? REPEAT_TWO_STRINGS : REPEAT_ONE_STRING;
        count = attributes & ZYDIS_ATTRIB_HAS_REP ? RCX : SLOT_NONE;
        // With a count of 0 it touches nothing.
        emit_set(emitter, SLOT_ADDRESS, 64,
                 emit_select(emitter, 64, emit_with(emitter, OP_EQUAL, 64, RCX, 0), SLOT_NONE,
                             SLOT_ADDRESS));
    }
    unsigned bytes = emit_with(emitter, OP_MULTIPLY, 64, count, instruction->size);
    unsigned source = emit(emitter, OP_ADD, 64, RSI, bytes);
    unsigned destination = emit(emitter, OP_ADD, 64, RDI, bytes);
    x86_forget_outputs(x86);
    if (uses_string(x86, RSI))
        emit_set(emitter, RSI, 64, source);
    if (uses_string(x86, RDI))
        emit_set(emitter, RDI, 64, destination);
    return true;
}

// Jcc, SETcc and CMOVcc keep their condition in the opcode's low four bits.
static unsigned condition_of(struct x86 *x86) {
    static const enum condition conditions[] = {IF_OVERFLOW, IF_BELOW,   IF_ZERO, IF_BELOW_OR_ZERO,
                                                IF_SIGN,     IF_UNKNOWN, IF_LESS, IF_LESS_OR_ZERO};
    unsigned opcode = x86->decoded.opcode;
    return emit_condition(x86->emitter, conditions[opcode >> 1 & 7], opcode & 1);
}

static bool lift_by_category(struct x86 *x86) {
    unsigned row = x86->decoded.opcode & 0xf0;
    if (x86->decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    switch (x86->decoded.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        if (row != 0x70 && row != 0x80)
            return false;
        emit_set(x86->emitter, SLOT_TAKEN, 1, condition_of(x86));
        return true;
    case ZYDIS_CATEGORY_SETCC:
        return set_result(x86, condition_of(x86), false);
    case ZYDIS_CATEGORY_CMOV: {
        unsigned condition = condition_of(x86), moved = x86_read(x86, 1);
        return set_result(
            x86, emit_select(x86->emitter, x86->width, condition, moved, x86_read(x86, 0)), false);
    }
    case ZYDIS_CATEGORY_STRINGOP:
        return lift_string(x86);
    default:
        return false;
    }
}

static bool lift_modelled(struct x86 *x86) {
    struct emitter *emitter = x86->emitter;
    switch (x86->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return set_result(x86, x86_read(x86, 1), false);
    case ZYDIS_MNEMONIC_MOVZX:
        return lift_move(x86, OP_COPY, 0, 1);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_CWDE:
        return lift_move(x86, OP_SIGN_EXTEND, 0, 1);
    case ZYDIS_MNEMONIC_LEA: {
        struct isa_operand operand = x86_operand(x86, &x86->operands[1]);
        return set_result(x86, emit_address(emitter, &operand), false);
    }
    case ZYDIS_MNEMONIC_ADD:
        return lift_arithmetic(x86, OP_ADD, true);
    case ZYDIS_MNEMONIC_SUB:
        return lift_arithmetic(x86, OP_SUBTRACT, true);
    case ZYDIS_MNEMONIC_CMP:
        return lift_arithmetic(x86, OP_SUBTRACT, false);
    case ZYDIS_MNEMONIC_AND:
        return lift_arithmetic(x86, OP_AND, true);
    case ZYDIS_MNEMONIC_TEST:
        return lift_arithmetic(x86, OP_AND, false);
    case ZYDIS_MNEMONIC_OR:
        return lift_arithmetic(x86, OP_OR, true);
    case ZYDIS_MNEMONIC_XOR:
        return lift_arithmetic(x86, OP_XOR, true);
    case ZYDIS_MNEMONIC_INC:
        return lift_step(x86, 1);
    case ZYDIS_MNEMONIC_DEC:
        return lift_step(x86, -1);
    case ZYDIS_MNEMONIC_NOT:
        return set_result(x86, emit_with(emitter, OP_XOR, x86->width, x86_read(x86, 0), UINT64_MAX),
                          false);
    case ZYDIS_MNEMONIC_NEG:
        return set_result(
            x86, emit_with(emitter, OP_MULTIPLY, x86->width, x86_read(x86, 0), UINT64_MAX), true);
    case ZYDIS_MNEMONIC_IMUL:
        return lift_binary(x86, OP_MULTIPLY, true);
    case ZYDIS_MNEMONIC_ANDN:
        return lift_binary(x86, OP_AND, true);
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHLX:
        return lift_binary(x86, OP_SHIFT_LEFT, x86->decoded.mnemonic == ZYDIS_MNEMONIC_SHL);
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SHRX:
        return lift_binary(x86, OP_SHIFT_RIGHT, x86->decoded.mnemonic == ZYDIS_MNEMONIC_SHR);
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SARX:
        return lift_binary(x86, OP_SHIFT_SIGNED, x86->decoded.mnemonic == ZYDIS_MNEMONIC_SAR);
    case ZYDIS_MNEMONIC_ROL:
    case ZYDIS_MNEMONIC_ROR:
    case ZYDIS_MNEMONIC_RORX:
        return lift_binary(x86, OP_ROTATE_RIGHT, x86->decoded.mnemonic != ZYDIS_MNEMONIC_RORX);
    case ZYDIS_MNEMONIC_MUL:
        return lift_wide_arithmetic(x86, false);
    case ZYDIS_MNEMONIC_DIV:
        return lift_wide_arithmetic(x86, true);
    case ZYDIS_MNEMONIC_XCHG:
        return lift_exchange(x86);
    case ZYDIS_MNEMONIC_PUSH:
        return lift_push(x86);
    case ZYDIS_MNEMONIC_POP:
        return lift_pop(x86);
    case ZYDIS_MNEMONIC_LEAVE:
        return lift_leave(x86);
    default:
        return lift_by_category(x86);
    }
}

void x86_lift(void *tool, const uint8_t *bytes, size_t size, struct emitter *emitter) {
    struct x86 x86 = {emitter};
    // The sweep has decoded these bytes once already.
    ZydisDecoderDecodeFull(&((struct x86_tool *)tool)->decoder, bytes, size, &x86.decoded,
                           x86.operands);
    x86.width = x86.decoded.operand_width;
    x86_declare_access(&x86);
    if (!lift_modelled(&x86))
        x86_forget_outputs(&x86);
}
