// AArch64's integer arithmetic, by the encoding classes of the architecture manual.
#include "isa/aarch64.h"

#include "isa/bits.h"

static const enum opcode shifts[] = {OP_SHIFT_LEFT, OP_SHIFT_RIGHT, OP_SHIFT_SIGNED,
                                     OP_ROTATE_RIGHT};

static unsigned width_of(uint32_t word) {
    return word >> 31 ? 64 : 32;
}

static unsigned first_input(struct emitter *emitter, uint32_t word) {
    return arm_read(emitter, field(word, 5, 5));
}

static unsigned second_input(struct emitter *emitter, uint32_t word) {
    return arm_read(emitter, field(word, 16, 5));
}

static bool set_result(struct emitter *emitter, uint32_t word, unsigned value) {
    arm_write(emitter, field(word, 0, 5), width_of(word), value);
    return true;
}

static bool set_result_or_sp(struct emitter *emitter, uint32_t word, unsigned value,
                             bool may_be_sp) {
    if (!may_be_sp)
        return set_result(emitter, word, value);
    emit_set(emitter, field(word, 0, 5), width_of(word), value);
    return true;
}

static bool lift_sum(struct emitter *emitter, uint32_t word, unsigned b, bool allows_sp) {
    unsigned width = width_of(word), a = allows_sp ? field(word, 5, 5) : first_input(emitter, word);
    bool subtracts = field(word, 30, 1), sets_flags = field(word, 29, 1);
    unsigned result = emit(emitter, subtracts ? OP_SUBTRACT : OP_ADD, width, a, b);
    if (sets_flags && subtracts) {
        emit_compare_flags(emitter, width, a, b, result);
    } else if (sets_flags) {
        emit_forget_flags(emitter);
        emit_result_flags(emitter, width, result);
    }
    return set_result_or_sp(emitter, word, result, allows_sp && !sets_flags);
}

static bool lift_logic(struct emitter *emitter, uint32_t word, unsigned b, bool allows_sp) {
    static const enum opcode codes[] = {OP_AND, OP_OR, OP_XOR, OP_AND};
    bool sets_flags = field(word, 29, 2) == 3;
    unsigned result =
        emit(emitter, codes[field(word, 29, 2)], width_of(word), first_input(emitter, word), b);
    if (sets_flags) {
        emit_result_flags(emitter, width_of(word), result);
        emit_set(emitter, SLOT_BELOW, 1, emit_constant(emitter, 1));
        emit_set(emitter, SLOT_LESS, 1, SLOT_SIGN);
    }
    return set_result_or_sp(emitter, word, result, allows_sp && !sets_flags);
}

// A run of ones, rotated within an element that repeats across the register.
static bool lift_logic_immediate(struct emitter *emitter, uint32_t word) {
    unsigned sizes = field(word, 22, 1) << 6 | (~field(word, 10, 6) & 63);
    if (sizes < 2)
        return false;
    unsigned size = 1u << (31 - __builtin_clz(sizes)), rotation = field(word, 16, 6) % size;
    uint64_t mask = low_mask(field(word, 10, 6) % size + 1);
    if (rotation)
        mask = (mask >> rotation | mask << (size - rotation)) & low_mask(size);
    for (; size < 64; size *= 2)
        mask |= mask << size;
    return lift_logic(emitter, word, emit_constant(emitter, mask), true);
}

static bool lift_relative_address(struct emitter *emitter, uint32_t word) {
    uint64_t offset = (uint64_t)signed_field(word, 5, 19) << 2 | field(word, 29, 2);
    bool by_page = word >> 31;
    unsigned from = by_page ? emit_with(emitter, OP_AND, 64, SLOT_HERE, ~low_mask(12)) : SLOT_HERE;
    arm_write(emitter, field(word, 0, 5), 64,
              emit_with(emitter, OP_ADD, 64, from, by_page ? offset << 12 : offset));
    return true;
}

static bool lift_wide_move(struct emitter *emitter, uint32_t word) {
    enum {
        MOVN = 0,
        MOVK = 3
    };
    unsigned shift = field(word, 21, 2) * 16, kind = field(word, 29, 2);
    uint64_t number = (uint64_t)field(word, 5, 16) << shift;
    unsigned value = emit_constant(emitter, kind == MOVN ? ~number : number);
    if (kind == MOVK)
        value =
            emit_merge(emitter, arm_read(emitter, field(word, 0, 5)), low_mask(16) << shift, value);
    return set_result(emitter, word, value);
}

static bool lift_bitfield(struct emitter *emitter, uint32_t word) {
    enum {
        SBFM,
        BFM
    };
    unsigned width = width_of(word), rotation = field(word, 16, 6), top = field(word, 10, 6);
    unsigned kind = field(word, 29, 2);
    if (rotation >= width || top >= width)
        return false;
    unsigned value = emit(emitter, kind == SBFM ? OP_SIGN_EXTEND : OP_COPY, top + 1,
                          first_input(emitter, word), SLOT_NONE);
    uint64_t mask = low_mask(top + 1);
    if (top >= rotation) {
        value = emit_with(emitter, kind == SBFM ? OP_SHIFT_SIGNED : OP_SHIFT_RIGHT, 64, value,
                          rotation);
        mask >>= rotation;
    } else {
        value = emit_with(emitter, OP_SHIFT_LEFT, 64, value, width - rotation);
        mask <<= width - rotation;
    }
    if (kind == BFM)
        value = emit_merge(emitter, arm_read(emitter, field(word, 0, 5)), mask, value);
    return set_result(emitter, word, value);
}

bool arm_lift_immediate(struct emitter *emitter, uint32_t word) {
    switch (field(word, 23, 3)) {
    case 0:
    case 1:
        return lift_relative_address(emitter, word);
    case 2:
        return lift_sum(emitter, word,
                        emit_constant(emitter, field(word, 10, 12) << 12 * field(word, 22, 1)),
                        true);
    case 4:
        return lift_logic_immediate(emitter, word);
    case 5:
        return lift_wide_move(emitter, word);
    case 6:
        return lift_bitfield(emitter, word);
    case 7: // EXTR of a register with itself
        return !field(word, 29, 2) && field(word, 5, 5) == field(word, 16, 5) &&
               set_result(emitter, word,
                          emit_with(emitter, OP_ROTATE_RIGHT, width_of(word),
                                    first_input(emitter, word), field(word, 10, 6)));
    default:
        return false;
    }
}

static unsigned shifted_input(struct emitter *emitter, uint32_t word) {
    unsigned value = second_input(emitter, word), count = field(word, 10, 6);
    return count ? emit_with(emitter, shifts[field(word, 22, 2)], width_of(word), value, count)
                 : value;
}

static unsigned extended_input(struct emitter *emitter, uint32_t word) {
    unsigned value = emit(emitter, field(word, 15, 1) ? OP_SIGN_EXTEND : OP_COPY,
                          8u << field(word, 13, 2), second_input(emitter, word), SLOT_NONE);
    return emit_with(emitter, OP_SHIFT_LEFT, 64, value, field(word, 10, 3));
}

static bool lift_select(struct emitter *emitter, uint32_t word) {
    unsigned other = second_input(emitter, word);
    if (field(word, 30, 1))
        other = emit_with(emitter, OP_XOR, 64, other, UINT64_MAX);
    if (field(word, 10, 1))
        other = emit_with(emitter, OP_ADD, 64, other, 1);
    unsigned condition = arm_condition(emitter, field(word, 12, 4));
    return set_result(
        emitter, word,
        emit_select(emitter, width_of(word), condition, first_input(emitter, word), other));
}

static bool lift_two_inputs(struct emitter *emitter, uint32_t word) {
    enum {
        UDIV = 2,
        LSLV = 8
    };
    unsigned kind = field(word, 10, 6);
    if (field(word, 29, 2) || (kind != UDIV && kind - LSLV >= 4))
        return false;
    unsigned a = first_input(emitter, word), b = second_input(emitter, word);
    return set_result(
        emitter, word,
        emit(emitter, kind == UDIV ? OP_DIVIDE : shifts[kind - LSLV], width_of(word), a, b));
}

static bool lift_product(struct emitter *emitter, uint32_t word) {
    enum {
        MADD = 0,
        SMADDL = 1,
        UMADDL = 5,
        UMULH = 6
    };
    unsigned kind = field(word, 21, 3), a = first_input(emitter, word),
             b = second_input(emitter, word);
    if (kind == UMULH)
        return set_result(emitter, word, emit(emitter, OP_MULTIPLY_HIGH, 64, a, b));
    if (kind == SMADDL || kind == UMADDL) {
        a = emit(emitter, kind == SMADDL ? OP_SIGN_EXTEND : OP_COPY, 32, a, SLOT_NONE);
        b = emit(emitter, kind == SMADDL ? OP_SIGN_EXTEND : OP_COPY, 32, b, SLOT_NONE);
    } else if (kind != MADD) {
        return false;
    }
    unsigned product = emit(emitter, OP_MULTIPLY, width_of(word), a, b);
    return set_result(emitter, word,
                      emit(emitter, field(word, 15, 1) ? OP_SUBTRACT : OP_ADD, width_of(word),
                           arm_read(emitter, field(word, 10, 5)), product));
}

bool arm_lift_register(struct emitter *emitter, uint32_t word) {
    enum {
        COMPARE = 2,
        SELECT = 4,
        TWO_INPUTS = 6
    };
    unsigned kind = field(word, 21, 4);
    if (!field(word, 28, 1)) {
        if (kind >= 8)
            return lift_sum(emitter, word,
                            kind & 1 ? extended_input(emitter, word) : shifted_input(emitter, word),
                            kind & 1);
        unsigned b = shifted_input(emitter, word);
        return lift_logic(emitter, word,
                          kind & 1 ? emit_with(emitter, OP_XOR, 64, b, UINT64_MAX) : b, false);
    }
    if (kind == COMPARE) {
        emit_forget_flags(emitter);
        return true;
    }
    if (kind == SELECT)
        return lift_select(emitter, word);
    return kind == TWO_INPUTS ? lift_two_inputs(emitter, word)
                              : kind >= 8 && lift_product(emitter, word);
}
