#include "program/stack/calls.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
    X86_CALL = 0xe8,
    X86_LONGEST_CALL = 8,
    AARCH64_BRANCH_WITH_LINK = 0x25, // in the top six bits
    FUNCTION_LIMIT = 1 << 20,
    WORD = 8,
};

uint64_t direct_call_target(const struct image *image, uint64_t return_address) {
    uint8_t code[5];
    int32_t word;
    if (!image_read(image, return_address - sizeof code, code, sizeof code))
        return 0;
    memcpy(&word, code + 1, sizeof word);
    if (image->header.e_machine == EM_X86_64 && code[0] == X86_CALL)
        return return_address + (uint64_t)word;
    if (image->header.e_machine == EM_AARCH64 && (uint32_t)word >> 26 == AARCH64_BRANCH_WITH_LINK)
        return return_address - sizeof word + (uint64_t)((int32_t)((uint32_t)word << 6) >> 4);
    return 0;
}

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const uint8_t *code, size_t size, struct decoded *decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code, size, &decoded->instruction, decoded->operands));
}

bool follows_call(const struct image *image, uint64_t return_address) {
    uint8_t code[X86_LONGEST_CALL];
    if (image->header.e_machine != EM_X86_64 ||
        !image_read(image, return_address - sizeof code, code, sizeof code))
        return false;
    struct decoded call;
    for (size_t length = 2; length <= sizeof code; length++)
        if (decode(code + sizeof code - length, length, &call) &&
            call.instruction.mnemonic == ZYDIS_MNEMONIC_CALL && call.instruction.length == length)
            return true;
    return false;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

// By how much an instruction grows the frame. False when that is known only at run time.
static bool find_growth(const struct decoded *decoded, int64_t *growth) {
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *source = &decoded->operands[1];
    *growth = mnemonic == ZYDIS_MNEMONIC_PUSH ? WORD : 0;
    if (decoded->instruction.operand_count_visible != 2 ||
        !is_register(decoded->operands, ZYDIS_REGISTER_RSP) ||
        !(decoded->operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return true;
    if (mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_MOV) // an epilogue
        return is_register(source, ZYDIS_REGISTER_RBP) ||
               (source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                source->mem.base == ZYDIS_REGISTER_RBP && mnemonic == ZYDIS_MNEMONIC_LEA);
    if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return false;
    *growth = mnemonic == ZYDIS_MNEMONIC_SUB ? source->imm.value.s : -source->imm.value.s;
    return mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD;
}

// The prologue runs from the first growth to the next branch. Growth after it is for arguments.
uint64_t fixed_frame_size(const struct image *image, const struct symbol *function) {
    if (image->header.e_machine != EM_X86_64 || function->size > FUNCTION_LIMIT)
        return 0;
    AUTO_FREE uint8_t *code = allocate(function->size, 1);
    if (!image_read(image, function->start, code, function->size))
        return 0;
    uint64_t size = 0;
    bool in_prologue = true;
    struct decoded next;
    for (size_t at = 0; at < function->size; at += next.instruction.length) {
        int64_t growth;
        if (!decode(code + at, function->size - at, &next) || !find_growth(&next, &growth))
            return 0;
        if (size && next.instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
            in_prologue = false;
        if (in_prologue && growth > 0)
            size += (uint64_t)growth;
    }
    return size ? size + WORD : 0;
}
