#include "program/stack/machine_state.h"

#include <dwarf.h>

enum {
    OPERAND_LIMIT = 16
};

bool machine_state_init(struct machine_state *state, const struct architecture *architecture,
                        const struct user_state *user) {
    if (!architecture || !user->registers)
        return false;
    *state = (struct machine_state){.stack = user->stack,
                                    .stack_size = user->stack ? user->stack_size : 0};
    for (unsigned number = 0; number < architecture->register_count; number++)
        if (user->known >> architecture->perf_number[number] & 1)
            state_set_register(state, number, user->registers[architecture->perf_number[number]]);
    return state->known >> architecture->pc & 1 &&
           state_register(state, architecture->sp, &state->stack_start);
}

// An operation that takes no operands and gives one.
static bool load_operand(const Dwarf_Op *op, const struct machine_state *state,
                         struct frame_bases bases, uint64_t *value) {
    uint64_t base = 0;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        *value = op->atom - DW_OP_lit0;
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        *value = op->number;
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        if (!state_register(state, op->atom - DW_OP_breg0, &base))
            return false;
        *value = base + op->number;
        return true;
    case DW_OP_bregx:
        if (!state_register(state, op->number, &base))
            return false;
        *value = base + op->number2;
        return true;
    case DW_OP_fbreg:
        *value = bases.function + op->number;
        return bases.function;
    case DW_OP_call_frame_cfa:
        *value = bases.call_frame;
        return bases.call_frame;
    default:
        return false;
    }
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < 64 ? *left >> right : 0;
        return true;
    case DW_OP_shra:
        *left = (uint64_t)((int64_t)*left >> (right < 64 ? right : 63));
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

bool expression_result(struct expression expression, const struct machine_state *state,
                       struct frame_bases bases, uint64_t *result) {
    uint64_t operands[OPERAND_LIMIT + 1];
    size_t depth = 0;
    for (size_t i = 0; i < expression.count && depth <= OPERAND_LIMIT; i++) {
        const Dwarf_Op *op = &expression.ops[i];
        if (load_operand(op, state, bases, &operands[depth])) {
            depth++;
        } else if (depth && op->atom == DW_OP_plus_uconst) {
            operands[depth - 1] += op->number;
        } else if (depth && op->atom == DW_OP_deref) {
            if (!state_read_word(state, operands[depth - 1], &operands[depth - 1]))
                return false;
        } else if (depth >= 2 && combine(op->atom, &operands[depth - 2], operands[depth - 1])) {
            depth--;
        } else {
            return false;
        }
    }
    if (!depth || depth > OPERAND_LIMIT)
        return false;
    *result = operands[depth - 1];
    return true;
}

unsigned expression_register(struct expression expression) {
    if (expression.count != 1)
        return REGISTER_LIMIT;
    const Dwarf_Op *op = expression.ops;
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        return op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx && op->number < REGISTER_LIMIT ? op->number : REGISTER_LIMIT;
}

bool expression_contents(struct expression expression, const struct machine_state *state,
                         struct frame_bases bases, uint64_t *word) {
    if (expression_register(expression) != REGISTER_LIMIT)
        return state_register(state, expression_register(expression), word);
    if (expression.count && expression.ops[expression.count - 1].atom == DW_OP_stack_value) {
        expression.count--;
        return expression_result(expression, state, bases, word);
    }
    uint64_t address;
    return expression_result(expression, state, bases, &address) &&
           state_read_word(state, address, word);
}
