#include "isa/dry_run.h"

#include "isa/emit.h"

#define REAL_LIMIT (UINT64_C(1) << 43) // numbers below it are what they seem

uint64_t dry_run_unknown(struct dry_run *run) {
    return (++run->made_up + 1) << 44;
}

void dry_run_init(struct dry_run *run, const struct isa *isa, uint64_t pc) {
    *run = (struct dry_run){.isa = isa, .tool = isa->open(), .pc = pc};
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        run->slots[slot] = dry_run_unknown(run);
}

void dry_run_deinit(struct dry_run *run) {
    run->isa->close(run->tool);
}

static uint64_t *word_at(struct dry_run *run, uint64_t address) {
    for (size_t i = 0; i < run->words && i < DRY_RUN_WORDS; i++)
        if (run->memory[i].address == address)
            return &run->memory[i].value;
    struct dry_word *oldest = &run->memory[run->words++ % DRY_RUN_WORDS];
    *oldest = (struct dry_word){address, dry_run_unknown(run)};
    return &oldest->value;
}

uint64_t dry_run_load(struct dry_run *run, uint64_t address) {
    return *word_at(run, address);
}

static uint64_t operand(struct dry_run *run, unsigned slot) {
    return slot == SLOT_NONE ? dry_run_unknown(run) : run->slots[slot];
}

// Enough for copies, addresses and a test for NULL.
static uint64_t compute(struct dry_run *run, const struct op *op) {
    uint64_t a = operand(run, op->a), b = operand(run, op->b);
    bool is_whole = op->width == 64, are_flags = op->width == 1 && a <= 1 && b <= 1;
    if (op->code == OP_CONSTANT)
        return op->constant;
    if (op->code == OP_COPY && (is_whole || a <= 1))
        return a;
    if (op->code == OP_XOR && are_flags)
        return a ^ b;
    if (op->code == OP_ADD && is_whole)
        return a + b;
    if (op->code == OP_SUBTRACT && is_whole)
        return a - b;
    if (op->code == OP_AND && is_whole && (a == b || -b < REAL_LIMIT))
        return a & b;
    if (op->code == OP_EQUAL && is_whole && a == DRY_RUN_POINTER && !b)
        return 0;
    return op->code == OP_LOAD && is_whole ? dry_run_load(run, a) : dry_run_unknown(run);
}

static void store(struct dry_run *run, const struct op *op) {
    uint64_t address = operand(run, op->a);
    uint64_t value = op->constant == sizeof value ? operand(run, op->b) : dry_run_unknown(run);
    *word_at(run, address) = value;
    if (value == DRY_RUN_POINTER)
        run->pointer_stored_at = address;
}

bool dry_run_step(struct dry_run *run, const uint8_t *bytes, size_t size, struct outline *outline) {
    if (!run->isa->outline(run->tool, bytes, size, outline))
        return false;
    struct emitter emitter = {.instruction.operand = operand_at(SLOT_NONE, 0)};
    if (outline->flow != FLOW_CALL)
        run->isa->lift(run->tool, bytes, outline->length, &emitter);
    run->slots[SLOT_HERE] = run->pc;
    run->slots[SLOT_TAKEN] = outline->flow == FLOW_JUMP;
    run->pointer_stored_at = 0;
    for (const struct op *op = emitter.ops; op < emitter.ops + emitter.instruction.op_count; op++) {
        if (op->code == OP_STORE)
            store(run, op);
        else
            run->slots[op->out] = compute(run, op);
    }
    run->pc += outline->direct && run->slots[SLOT_TAKEN] == 1 ? (uint64_t)outline->target
                                                              : outline->length;
    return true;
}
