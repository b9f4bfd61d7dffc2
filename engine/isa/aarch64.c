// AArch64: control flow, system instructions, and through Capstone the vector unit and text.
#include "isa/aarch64.h"

#include "base/cursor.h"
#include "base/library.h"
#include "base/memory.h"

#include <capstone/capstone.h>
#include <stdlib.h>

#define WORD_SIZE 4
#define NOP 0xd503201fu
#define YIELD 0xd503203fu
#define WFE 0xd503205fu
#define ISB 0xd5033fdfu // spin loops use it as a longer pause
#define DC_ZVA 0xd50b7420u

struct arm_tool {
    csh handle;
    cs_insn *decoded; // NULL when Capstone is missing, or was built without AArch64
};

static void *open_tool(void) {
    struct arm_tool *tool = NEW(struct arm_tool);
    AUTO_FREE char *soname = format_string("libcapstone.so.%d", CS_API_MAJOR);
    CLEANUP(error_cleanup) struct error *missing = library_load(soname);
    if (!missing &&
        LOADED(cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &tool->handle) == CS_ERR_OK) {
        LOADED(cs_option)(tool->handle, CS_OPT_DETAIL, CS_OPT_ON);
        tool->decoded = LOADED(cs_malloc)(tool->handle);
    }
    return tool;
}

static void close_tool(void *context) {
    struct arm_tool *tool = context;
    if (tool->decoded)
        LOADED(cs_free)(tool->decoded, 1);
    if (tool->handle)
        LOADED(cs_close)(&tool->handle);
    free(tool);
}

static bool decode(struct arm_tool *tool, const uint8_t *bytes, uint64_t address) {
    size_t size = WORD_SIZE;
    return tool->decoded &&
           LOADED(cs_disasm_iter)(tool->handle, &bytes, &size, &address, tool->decoded);
}

static uint32_t word_at(const uint8_t *bytes) {
    struct cursor cursor = cursor_over(bytes, WORD_SIZE);
    return cursor_u32(&cursor);
}

static bool is_conditional_branch(uint32_t word) {
    return word >> 24 == 0x54;
}

static bool is_compare_branch(uint32_t word) {
    return field(word, 25, 6) == 0x1a;
}

static bool is_test_branch(uint32_t word) {
    return field(word, 25, 6) == 0x1b;
}

static void outline_direct(struct outline *outline, enum flow flow, int64_t words) {
    outline->flow = flow;
    outline->direct = true;
    outline->target = words * WORD_SIZE;
}

// A jump through x16 or x17 is a tail call or a stub, by the calling convention.
static void outline_indirect(struct outline *outline, uint32_t word) {
    unsigned kind = field(word, 21, 3), target = field(word, 5, 5);
    outline->target_register = target;
    if (kind == 1)
        outline->flow = FLOW_CALL;
    else
        outline->flow = kind || target == 16 || target == 17 ? FLOW_LEAVE : FLOW_JUMP_REGISTER;
}

static bool outline_of(void *tool, const uint8_t *bytes, size_t size, struct outline *outline) {
    (void)tool;
    if (size < WORD_SIZE)
        return false;
    uint32_t word = word_at(bytes);
    *outline = (struct outline){.length = WORD_SIZE,
                                .target_register = SLOT_NONE,
                                .pauses = word == YIELD || word == WFE || word == ISB,
                                .padding = word == NOP || !word};
    if (field(word, 26, 5) == 5)
        outline_direct(outline, word >> 31 ? FLOW_CALL : FLOW_JUMP, signed_field(word, 0, 26));
    else if (is_conditional_branch(word) || is_compare_branch(word))
        outline_direct(outline, FLOW_BRANCH, signed_field(word, 5, 19));
    else if (is_test_branch(word))
        outline_direct(outline, FLOW_BRANCH, signed_field(word, 5, 14));
    else if (word >> 25 == 0x6b)
        outline_indirect(outline, word);
    else if (word >> 24 == 0xd4)
        outline->flow = field(word, 21, 3) ? FLOW_LEAVE : FLOW_OPAQUE; // brk and hlt; svc
    else if (!(word >> 16))
        outline->flow = FLOW_LEAVE;
    return true;
}

unsigned arm_condition(struct emitter *emitter, unsigned code) {
    static const struct {
        enum condition condition;
        bool negated;
    } conditions[] = {
        {IF_ZERO},       {IF_BELOW, true},       {IF_SIGN}, {IF_OVERFLOW}, {IF_BELOW_OR_ZERO, true},
        {IF_LESS, true}, {IF_LESS_OR_ZERO, true}};
    if (code >> 1 >= COUNT_OF(conditions))
        return emit_constant(emitter, 1);
    return emit_condition(emitter, conditions[code >> 1].condition,
                          conditions[code >> 1].negated != (code & 1));
}

static void lift_system(struct emitter *emitter, uint32_t word) {
    unsigned target = field(word, 0, 5);
    bool is_hint = (word & 0xfffff01f) == 0xd503201f, is_barrier = word >> 12 == 0xd5033;
    if ((word & ~31u) == DC_ZVA && target != ARM_ZERO_REGISTER) {
        emit_access(emitter, operand_at(target, 0), ACCESS_STORE, 0);
        emit_store(emitter, SLOT_NONE, 8, SLOT_NONE);
    } else if (is_hint && field(word, 5, 7) >= 7) { // pointer authentication
        emit_set(emitter, ARM_LR, 64, SLOT_NONE);
        emit_set(emitter, 16, 64, SLOT_NONE);
        emit_set(emitter, 17, 64, SLOT_NONE);
    } else if (field(word, 21, 1)) {
        arm_write(emitter, target, 64, SLOT_NONE);
        emit_forget_flags(emitter);
    } else if (!is_hint && !is_barrier) {
        emit_forget_flags(emitter);
    }
}

static void lift_control(struct emitter *emitter, uint32_t word) {
    if (is_conditional_branch(word)) {
        emit_set(emitter, SLOT_TAKEN, 1, arm_condition(emitter, field(word, 0, 4)));
    } else if (is_compare_branch(word) || is_test_branch(word)) {
        unsigned tested = arm_read(emitter, field(word, 0, 5)), width = word >> 31 ? 64 : 32;
        if (is_test_branch(word)) {
            tested = emit_with(emitter, OP_SHIFT_RIGHT, 64, tested,
                               word >> 31 << 5 | field(word, 19, 5));
            width = 1;
        }
        unsigned zero = emit_with(emitter, OP_EQUAL, width, tested, 0);
        emit_set(emitter, SLOT_TAKEN, 1, emit_with(emitter, OP_XOR, 1, zero, field(word, 24, 1)));
    } else if (word >> 22 == 0x354) {
        lift_system(emitter, word);
    }
}

static bool is_general(unsigned reg) {
    return (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30) ||
           (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28) || reg == ARM64_REG_X29 ||
           reg == ARM64_REG_X30;
}

static bool lift_vector(struct arm_tool *tool, struct emitter *emitter, const uint8_t *bytes) {
    if (!decode(tool, bytes, 0))
        return false;
    const cs_arm64 *detail = &tool->decoded->detail->arm64;
    if (!detail->op_count || detail->operands[0].type != ARM64_OP_REG ||
        is_general(detail->operands[0].reg))
        return false;
    unsigned id = tool->decoded->id;
    if (id == ARM64_INS_FCMP || id == ARM64_INS_FCMPE || id == ARM64_INS_FCCMP ||
        id == ARM64_INS_FCCMPE)
        emit_forget_flags(emitter);
    return true;
}

// Memory tags, authenticated loads, memory copies and SVE: any of the register fields may change.
static void lift_unknown_memory(struct emitter *emitter, uint32_t word) {
    emitter->instruction.unsupported = true;
    emit_store(emitter, SLOT_NONE, 8, SLOT_NONE);
    emit_set(emitter, field(word, 5, 5), 64, SLOT_NONE);
    arm_write(emitter, field(word, 16, 5), 64, SLOT_NONE);
    arm_write(emitter, field(word, 10, 5), 64, SLOT_NONE);
}

static void lift(void *tool, const uint8_t *bytes, size_t size, struct emitter *emitter) {
    (void)size;
    uint32_t word = word_at(bytes);
    unsigned group = field(word, 25, 4);
    bool is_memory = (group & 5) == 4;
    if ((group & 14) == 10) {
        lift_control(emitter, word);
        return;
    }
    if (((group & 14) == 8 && arm_lift_immediate(emitter, word)) ||
        ((group & 7) == 5 && arm_lift_register(emitter, word)) ||
        ((group & 7) == 7 && lift_vector(tool, emitter, bytes)) ||
        (is_memory && arm_lift_memory(emitter, word)))
        return;
    if (is_memory || (group < 4 && word >> 31))
        lift_unknown_memory(emitter, word);
    emit_set(emitter, field(word, 0, 5), 64, SLOT_NONE);
    emit_forget_flags(emitter);
}

// Capstone 4 predates the LSE atomics, which are what a profile of a lock is read for.
static bool name_atomic(uint32_t word, struct isa_line *line) {
    static const char *const operations[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                             "ldsmin", "ldumax", "ldumin", "swp"};
    bool compares = (word & 0x3fa07c00) == 0x08a07c00;
    if (!compares &&
        ((word & 0x3f200c00) != 0x38200000 || field(word, 12, 4) >= COUNT_OF(operations)))
        return false;
    char names[3][8], size = word >> 30 == 3 ? 'x' : 'w';
    unsigned numbers[] = {field(word, 16, 5), field(word, 0, 5), field(word, 5, 5)};
    for (unsigned i = 0; i < 3; i++) {
        if (numbers[i] != 31)
            snprintf(names[i], sizeof names[i], "%c%u", i < 2 ? size : 'x', numbers[i] & 31);
        else
            snprintf(names[i], sizeof names[i], "%s", i == 2 ? "sp" : size == 'x' ? "xzr" : "wzr");
    }
    snprintf(line->text, sizeof line->text, "%s%s%s%s %s, %s, [%s]",
             compares ? "cas" : operations[field(word, 12, 4)],
             field(word, compares ? 22 : 23, 1) ? "a" : "",
             field(word, compares ? 15 : 22, 1) ? "l" : "",
             (const char *[]){"b", "h", "", ""}[word >> 30], names[0], names[1], names[2]);
    return true;
}

static void disassemble(void *context, const uint8_t *bytes, size_t size, struct isa_line *line) {
    struct arm_tool *tool = context;
    line->length = size < WORD_SIZE ? size : WORD_SIZE;
    if (size < WORD_SIZE || name_atomic(word_at(bytes), line))
        return;
    if (decode(tool, bytes, line->address))
        snprintf(line->text, sizeof line->text, "%.16s%s%.100s", tool->decoded->mnemonic,
                 *tool->decoded->op_str ? " " : "", tool->decoded->op_str);
    else
        snprintf(line->text, sizeof line->text, ".inst 0x%08x", word_at(bytes));
}

static unsigned dwarf_number(unsigned slot) {
    return slot;
}

const struct isa isa_aarch64 = {
    .name = "aarch64",
    .register_mask = (UINT64_C(1) << ISA_REGISTERS) - 1,
    .ip = ARM_PC,
    .sp = ARM_SP,
    .frame_pointer = ARM_FP,
    .result = 0,
    .system_call = {0xd4000001, WORD_SIZE, 8},
    .link = 30,
    .open = open_tool,
    .close = close_tool,
    .outline = outline_of,
    .lift = lift,
    .disassemble = disassemble,
    .dwarf_number = dwarf_number,
};
