// x86-64 with Zydis: control flow, flags and text. x86_64_lift.c has what instructions compute.
#include "isa/x86_64.h"

#include "base/map.h"
#include "base/memory.h"
#include "isa/bits.h"

#include <stdlib.h>

enum {
    CARRY_FLAG = 0,
    ZERO_FLAG = 6,
    SIGN_FLAG = 7,
    DIRECTION_FLAG = 10,
    OVERFLOW_FLAG = 11
};

static void *open_tool(void) {
    struct x86_tool *tool = NEW(struct x86_tool);
    ZydisDecoderInit(&tool->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&tool->formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&tool->formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    static const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < COUNT_OF(paddings); i++)
        ZydisFormatterSetProperty(&tool->formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    return tool;
}

static unsigned slot_of_number(unsigned number) {
    static const uint8_t slots[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return number < 8 ? slots[number] : R8 + number - 8;
}

unsigned x86_slot(ZydisRegister reg) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return SLOT_NONE;
    return slot_of_number(whole - ZYDIS_REGISTER_RAX);
}

static unsigned dwarf_number(unsigned slot) {
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7};
    return slot < 8 ? numbers[slot] : slot - R8 + 8;
}

static bool has_index(const ZydisDecodedInstruction *decoded) {
    return decoded->attributes & ZYDIS_ATTRIB_HAS_SIB &&
           (decoded->raw.sib.index != 4 || decoded->raw.rex.X);
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        if (decoded->raw.imm[0].is_relative)
            return FLOW_JUMP;
        if (decoded->raw.modrm.mod == 3)
            return FLOW_JUMP_REGISTER;
        return has_index(decoded) ? FLOW_JUMP_TABLE : FLOW_LEAVE;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_LEAVE;
    case ZYDIS_MNEMONIC_STD:
    case ZYDIS_MNEMONIC_CLD:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_WRFSBASE:
    case ZYDIS_MNEMONIC_ENTER:
        return FLOW_OPAQUE;
    default:
        break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_RET:
        return FLOW_LEAVE;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_OPAQUE;
    default:
        return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

static void find_reference(const ZydisDecodedInstruction *decoded, struct outline *outline) {
    bool relative = decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
                    decoded->raw.modrm.rm == 5;
    if (relative && decoded->mnemonic == ZYDIS_MNEMONIC_LEA) {
        outline->reference_kind = REFERENCE_RELATIVE;
        outline->reference = decoded->length + decoded->raw.disp.value;
    } else if (!relative && decoded->raw.disp.size == 32 && has_index(decoded)) {
        outline->reference_kind = REFERENCE_ABSOLUTE;
        outline->reference = decoded->raw.disp.value;
    } else if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->raw.imm[0].size >= 32) {
        outline->reference_kind = REFERENCE_ABSOLUTE;
        outline->reference = decoded->raw.imm[0].value.s;
    }
}

static bool outline_of(void *context, const uint8_t *bytes, size_t size, struct outline *outline) {
    struct x86_tool *tool = context;
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&tool->decoder, NULL, bytes, size, &decoded)))
        return false;
    *outline = (struct outline){
        .length = decoded.length,
        .flow = flow_of(&decoded),
        .target_register = SLOT_NONE,
        .direct = decoded.raw.imm[0].is_relative,
        .pauses = decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE,
        .padding =
            decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
    };
    if (outline->direct)
        outline->target = decoded.length + decoded.raw.imm[0].value.s;
    else if ((outline->flow == FLOW_JUMP_REGISTER || outline->flow == FLOW_CALL) &&
             decoded.raw.modrm.mod == 3)
        outline->target_register = slot_of_number(decoded.raw.modrm.rm | decoded.raw.rex.B << 3);
    find_reference(&decoded, outline);
    return true;
}

static void disassemble(void *context, const uint8_t *bytes, size_t size, struct isa_line *line) {
    struct x86_tool *tool = context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&tool->decoder, bytes, size, &decoded, operands)))
        return;
    line->length = decoded.length;
    ZydisFormatterFormatInstruction(&tool->formatter, &decoded, operands,
                                    decoded.operand_count_visible, line->text, sizeof line->text,
                                    line->address, NULL);
}

static bool read_flags(const uint64_t *registers, struct bits *slots) {
    uint64_t flags = registers[RFLAGS];
    slots[SLOT_ZERO] = bits_of(flags >> ZERO_FLAG & 1);
    slots[SLOT_BELOW] = bits_of(flags >> CARRY_FLAG & 1);
    slots[SLOT_SIGN] = bits_of(flags >> SIGN_FLAG & 1);
    slots[SLOT_LESS] = bits_of((flags >> SIGN_FLAG ^ flags >> OVERFLOW_FLAG) & 1);
    return !(flags >> DIRECTION_FLAG & 1);
}

// Nothing tells which of two strings a copy waited for, so each gets half of the samples.
static bool interrupted(const struct instruction *instruction, const uint64_t *registers,
                        struct isa_access *access) {
    if (!registers[RCX])
        return false;
    access->access_known = true;
    access->access = instruction->access;
    access->size = instruction->size;
    access->operand = instruction->operand;
    if (instruction->repeat == REPEAT_TWO_STRINGS &&
        hash_number(registers[RCX] ^ hash_number(registers[RSI])) & 1) {
        access->access = ACCESS_LOAD;
        access->operand = operand_at(RSI, 0);
    }
    return true;
}

const struct isa isa_x86_64 = {
    .name = "x86_64",
    .register_mask = 0xff03ff,
    .ip = RIP,
    .sp = RSP,
    .frame_pointer = RBP,
    .result = RAX,
    .system_call = {0x050f, 2, RAX},
    .red_zone = 128,
    .calls_use_stack = true,
    .has_plain_tables = true,
    .open = open_tool,
    .close = free,
    .outline = outline_of,
    .lift = x86_lift,
    .disassemble = disassemble,
    .dwarf_number = dwarf_number,
    .read_flags = read_flags,
    .interrupted = interrupted,
};
