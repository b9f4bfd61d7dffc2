#include "isa/emit.h"

#include <assert.h>

static void append(struct emitter *emitter, struct op op) {
    assert(emitter->instruction.op_count < MAX_OPS);
    emitter->ops[emitter->instruction.op_count++] = op;
}

static unsigned compute(struct emitter *emitter, struct op op) {
    op.out = SLOT_TEMPORARY + emitter->temporaries++;
    assert(op.out < SLOT_COUNT);
    append(emitter, op);
    return op.out;
}

unsigned emit_constant(struct emitter *emitter, uint64_t value) {
    return compute(emitter,
                   (struct op){OP_CONSTANT, 64, 0, SLOT_NONE, SLOT_NONE, SLOT_NONE, value});
}

unsigned emit(struct emitter *emitter, enum opcode code, unsigned width, unsigned a, unsigned b) {
    return compute(emitter, (struct op){code, width, 0, a, b, SLOT_NONE});
}

unsigned emit_with(struct emitter *emitter, enum opcode code, unsigned width, unsigned a,
                   uint64_t b) {
    return emit(emitter, code, width, a, emit_constant(emitter, b));
}

unsigned emit_select(struct emitter *emitter, unsigned width, unsigned condition, unsigned a,
                     unsigned b) {
    return compute(emitter, (struct op){OP_SELECT, width, 0, a, b, condition});
}

void emit_set(struct emitter *emitter, unsigned slot, unsigned width, unsigned value) {
    if (slot != SLOT_NONE)
        append(emitter, (struct op){OP_COPY, width, slot, value, SLOT_NONE, SLOT_NONE});
}

unsigned emit_merge(struct emitter *emitter, unsigned into, uint64_t mask, unsigned value) {
    return emit(emitter, OP_OR, 64, emit_with(emitter, OP_AND, 64, into, ~mask), value);
}

static unsigned scaled_index(struct emitter *emitter, const struct isa_operand *operand) {
    unsigned index = operand->index;
    if (operand->extension != EXTEND_NONE)
        index = emit(emitter, operand->extension == EXTEND_SIGNED_32 ? OP_SIGN_EXTEND : OP_COPY, 32,
                     index, SLOT_NONE);
    return operand->shift ? emit_with(emitter, OP_SHIFT_LEFT, 64, index, operand->shift) : index;
}

static unsigned register_sum(struct emitter *emitter, const struct isa_operand *operand) {
    if (operand->index == SLOT_NONE)
        return operand->base;
    if (operand->base == SLOT_NONE)
        return scaled_index(emitter, operand);
    // As a product it can be undone in one step.
    if (operand->base == operand->index && operand->extension == EXTEND_NONE)
        return emit_with(emitter, OP_MULTIPLY, 64, operand->base, 1 + (1u << operand->shift));
    return emit(emitter, OP_ADD, 64, operand->base, scaled_index(emitter, operand));
}

unsigned emit_address(struct emitter *emitter, const struct isa_operand *operand) {
    unsigned sum = register_sum(emitter, operand);
    if (sum == SLOT_NONE)
        sum = emit_constant(emitter, operand->displacement);
    else if (operand->displacement)
        sum = emit_with(emitter, OP_ADD, 64, sum, operand->displacement);
    if (operand->narrow)
        sum = emit(emitter, OP_COPY, 32, sum, SLOT_NONE);
    return operand->thread_local ? emit(emitter, OP_ADD, 64, sum, SLOT_THREAD) : sum;
}

void emit_access(struct emitter *emitter, struct isa_operand operand, unsigned access,
                 unsigned size) {
    emitter->instruction.operand = operand;
    emitter->instruction.access = access;
    emitter->instruction.size = size;
    emit_set(emitter, SLOT_ADDRESS, 64, emit_address(emitter, &operand));
}

void emit_store(struct emitter *emitter, unsigned address, unsigned size, unsigned value) {
    unsigned width = size < 8 ? size * 8 : 64;
    append(emitter, (struct op){OP_STORE, width, SLOT_NONE, address, size <= 8 ? value : SLOT_NONE,
                                SLOT_NONE, size});
}

static unsigned plain_condition(struct emitter *emitter, enum condition condition) {
    switch (condition) {
    case IF_ZERO:
        return SLOT_ZERO;
    case IF_BELOW:
        return SLOT_BELOW;
    case IF_BELOW_OR_ZERO:
        return emit(emitter, OP_OR, 1, SLOT_BELOW, SLOT_ZERO);
    case IF_LESS:
        return SLOT_LESS;
    case IF_LESS_OR_ZERO:
        return emit(emitter, OP_OR, 1, SLOT_LESS, SLOT_ZERO);
    case IF_SIGN:
        return SLOT_SIGN;
    case IF_OVERFLOW:
        return emit(emitter, OP_XOR, 1, SLOT_LESS, SLOT_SIGN);
    default:
        return SLOT_NONE;
    }
}

unsigned emit_condition(struct emitter *emitter, enum condition condition, bool negated) {
    return emit_with(emitter, OP_XOR, 1, plain_condition(emitter, condition), negated);
}

void emit_forget_flags(struct emitter *emitter) {
    for (unsigned flag = SLOT_ZERO; flag <= SLOT_SIGN; flag++)
        emit_set(emitter, flag, 1, SLOT_NONE);
}

void emit_result_flags(struct emitter *emitter, unsigned width, unsigned result) {
    emit_set(emitter, SLOT_ZERO, 1, emit_with(emitter, OP_EQUAL, width, result, 0));
    emit_set(emitter, SLOT_SIGN, 1, emit_with(emitter, OP_SHIFT_RIGHT, width, result, width - 1));
}

void emit_compare_flags(struct emitter *emitter, unsigned width, unsigned a, unsigned b,
                        unsigned difference) {
    emit_result_flags(emitter, width, difference);
    emit_set(emitter, SLOT_BELOW, 1, emit(emitter, OP_BELOW, width, a, b));
    emit_set(emitter, SLOT_LESS, 1, emit(emitter, OP_LESS, width, a, b));
}
