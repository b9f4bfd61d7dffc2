#include "support/address_oracle.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    X86_CX = 2,
    X86_BP = 6,
    X86_SP = 7,
    X86_IP = 8,
    ARM_SP = 31,
    ARM_PC = 32
};

void oracle_init(struct oracle *oracle, const struct isa *isa) {
    *oracle =
        (struct oracle){.arm = isa == isa_named("aarch64"), .decoder = isa_decoder_create(isa)};
    cs_open(oracle->arm ? CS_ARCH_ARM64 : CS_ARCH_X86, oracle->arm ? CS_MODE_ARM : CS_MODE_64,
            &oracle->capstone);
    cs_option(oracle->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    oracle->instruction = cs_malloc(oracle->capstone);
}

void oracle_deinit(struct oracle *oracle) {
    isa_decoder_destroy(oracle->decoder);
    cs_free(oracle->instruction, 1);
    cs_close(&oracle->capstone);
    map_deinit(&oracle->predictions);
}

void oracle_skip(struct oracle *oracle) {
    oracle->past_count = 0;
    map_deinit(&oracle->predictions);
}

static uint64_t x86_register(const struct executed *executed, x86_reg reg) {
    static const x86_reg wide[] = {X86_REG_RAX, X86_REG_RBX, X86_REG_RCX, X86_REG_RDX,
                                   X86_REG_RSI, X86_REG_RDI, X86_REG_RBP, X86_REG_RSP};
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (reg == wide[i])
            return executed->registers[i];
    if (reg >= X86_REG_R8 && reg <= X86_REG_R15)
        return executed->registers[16 + reg - X86_REG_R8];
    return reg == X86_REG_RIP ? executed->pc + executed->length : 0;
}

static void add_address(struct executed *executed, uint64_t address) {
    if (executed->address_count < COUNT_OF(executed->addresses))
        executed->addresses[executed->address_count++] = address;
}

static void find_x86_truth(const cs_insn *instruction, uint64_t thread_pointer,
                           struct executed *executed) {
    const cs_x86 *detail = &instruction->detail->x86;
    unsigned id = instruction->id;
    executed->calls = id == X86_INS_CALL;
    executed->returns = id == X86_INS_RET;
    executed->branches = instruction->mnemonic[0] == 'j' || strstr(instruction->mnemonic, " j");
    executed->repeats = !strncmp(instruction->mnemonic, "rep", 3) && !executed->returns;
    if (id == X86_INS_LEA || id == X86_INS_NOP || !strncmp(instruction->mnemonic, "prefetch", 8) ||
        (executed->repeats && !executed->registers[X86_CX]))
        return;
    for (const cs_x86_op *op = detail->operands; op < detail->operands + detail->op_count; op++)
        if (op->type == X86_OP_MEM)
            add_address(executed, x86_register(executed, op->mem.base) + op->mem.disp +
                                      x86_register(executed, op->mem.index) * op->mem.scale +
                                      (op->mem.segment == X86_REG_FS ? thread_pointer : 0));
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ || executed->calls)
        add_address(executed, executed->registers[X86_SP] - 8);
    else if (id == X86_INS_POP || executed->returns)
        add_address(executed, executed->registers[X86_SP]);
    else if (id == X86_INS_LEAVE)
        add_address(executed, executed->registers[X86_BP]);
}

static uint64_t arm_register(const struct executed *executed, arm64_reg reg) {
    if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
        return executed->registers[reg - ARM64_REG_X0];
    if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
        return (uint32_t)executed->registers[reg - ARM64_REG_W0];
    if (reg == ARM64_REG_X29 || reg == ARM64_REG_X30)
        return executed->registers[reg == ARM64_REG_X29 ? 29 : 30];
    return reg == ARM64_REG_SP ? executed->registers[ARM_SP] : 0;
}

static void find_arm_truth(const cs_insn *instruction, struct executed *executed) {
    const cs_arm64 *detail = &instruction->detail->arm64;
    if (instruction->id == ARM64_INS_PRFM || instruction->id == ARM64_INS_PRFUM)
        return;
    for (const cs_arm64_op *op = detail->operands; op < detail->operands + detail->op_count; op++) {
        if (op->type != ARM64_OP_MEM)
            continue;
        uint64_t index = arm_register(executed, op->mem.index);
        if (op->ext == ARM64_EXT_SXTW)
            index = (uint64_t)(int32_t)index;
        add_address(executed, arm_register(executed, op->mem.base) + op->mem.disp +
                                  (index << op->shift.value));
    }
    const cs_arm64_op *last = &detail->operands[detail->op_count ? detail->op_count - 1 : 0];
    if (!executed->address_count && !strncmp(instruction->mnemonic, "ldr", 3))
        add_address(executed, last->imm);
    if (!strcmp(instruction->mnemonic, "dc") && !strncmp(instruction->op_str, "zva", 3))
        add_address(executed, arm_register(executed, last->reg));
}

static struct executed find_truth(struct oracle *oracle, const struct isa_sample *sample,
                                  const uint8_t *bytes) {
    struct executed executed = {.pc = sample->registers[oracle->arm ? ARM_PC : X86_IP]};
    memcpy(executed.registers, sample->registers, sizeof executed.registers);
    size_t size = 16;
    uint64_t address = executed.pc;
    // Capstone 4 scales the short displacements of some AVX-512 instructions wrongly.
    if ((!oracle->arm && bytes[0] == 0x62) ||
        !cs_disasm_iter(oracle->capstone, &bytes, &size, &address, oracle->instruction))
        return executed;
    executed.decoded = true;
    executed.length = oracle->instruction->size;
    if (oracle->arm)
        find_arm_truth(oracle->instruction, &executed);
    else
        find_x86_truth(oracle->instruction, sample->thread_pointer, &executed);
    return executed;
}

static bool touches(const struct executed *executed, uint64_t address) {
    for (unsigned i = 0; i < executed->address_count; i++)
        if (executed->addresses[i] == address)
            return true;
    return false;
}

static void complain(struct oracle *oracle, const char *what, uint64_t ip, uint64_t address) {
    if (oracle->counts.wrong++ < 20)
        printf("# %s: IP %#" PRIx64 " after %#" PRIx64 ", address %#" PRIx64 "\n", what, ip,
               oracle->past[0].pc, address);
}

// The instruction that the decoder names, if it is one that it may name.
static const struct executed *named(const struct oracle *oracle, const struct executed *next,
                                    const struct isa_access *access) {
    const struct executed *last = &oracle->past[0];
    if (next->repeats && access->pc == next->pc)
        return next;
    if (access->pc == last->pc ||
        (last->returns && access->pc < next->pc && next->pc - access->pc < 16))
        return last;
    return last->branches && access->pc == oracle->past[1].pc ? &oracle->past[1] : NULL;
}

static bool base_is_true(const struct oracle *oracle, const struct executed *executed,
                         const struct isa_access *access) {
    static const uint8_t from_dwarf[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};
    return !access->has_base ||
           access->base_value ==
               executed->registers[oracle->arm ? access->base_register
                                               : from_dwarf[access->base_register]];
}

static void judge(struct oracle *oracle, const struct executed *next,
                  const struct isa_access *access) {
    const struct executed *executed = named(oracle, next, access);
    bool reentered = access->in_caller && oracle->past[0].branches; // by a chain of tail calls
    if (!access->has_address)
        oracle->counts.reasons[access->reason]++;
    if (!access->access) {
        if (access->access_known && oracle->past[0].address_count && !oracle->past[0].branches &&
            !oracle->past[0].returns)
            complain(oracle, "a missed access", next->pc, oracle->past[0].addresses[0]);
    } else if (reentered || (executed && !executed->decoded)) {
        oracle->counts.unchecked++;
    } else if (!executed) {
        complain(oracle, "the wrong instruction", next->pc, access->pc);
    } else if (!access->has_address) {
        return;
    } else if (access->origin == ORIGIN_RESAMPLED) {
        map_insert(&oracle->predictions, access->pc, 0, NULL)->number = access->address;
    } else if (touches(executed, access->address) && base_is_true(oracle, executed, access)) {
        oracle->counts.confirmed[access->origin]++;
    } else {
        complain(oracle, origin_names[access->origin].constant, next->pc, access->address);
    }
}

static void judge_prediction(struct oracle *oracle, const struct executed *next) {
    const struct map_entry *prediction = map_find(&oracle->predictions, next->pc, 0);
    if (!prediction)
        return;
    if (touches(next, prediction->number))
        oracle->counts.confirmed[ORIGIN_RESAMPLED]++;
    else
        complain(oracle, "a wrong prediction", next->pc, prediction->number);
    map_remove(&oracle->predictions, next->pc, 0);
}

void oracle_step(struct oracle *oracle, const struct isa_code *code,
                 const struct isa_sample *sample, const uint8_t *bytes) {
    struct executed next = find_truth(oracle, sample, bytes);
    if (oracle->past_count == COUNT_OF(oracle->past)) {
        struct isa_access access;
        isa_derive(oracle->decoder, code, sample, &access);
        oracle->counts.steps++;
        oracle->counts.accesses += oracle->past[0].address_count > 0;
        judge(oracle, &next, &access);
    }
    judge_prediction(oracle, &next);
    // Single-stepping stops at each round of a repeated instruction, which is one execution.
    if (next.repeats && oracle->past_count && oracle->past[0].pc == next.pc)
        return;
    oracle->past[1] = oracle->past[0];
    oracle->past[0] = next;
    oracle->past_count += oracle->past_count < COUNT_OF(oracle->past);
}
