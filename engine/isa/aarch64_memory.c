// AArch64's loads and stores, by the encoding classes of the architecture manual.
#include "isa/aarch64.h"

#define READ_MODIFY_WRITE (ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC)

enum indexing {
    INDEX_NONE,
    INDEX_AFTER,
    INDEX_BEFORE
};

// A move of one or two registers.
struct move {
    struct isa_operand operand;
    enum indexing indexing;
    unsigned size; // of each
    unsigned count, registers[2];
    bool loads, vector;
    unsigned signed_to; // the width that a load sign-extends to, or 0
};

static unsigned base_register(uint32_t word) {
    return field(word, 5, 5);
}

static bool lift_move(struct emitter *emitter, struct move move) {
    int64_t step = move.operand.displacement;
    if (move.indexing == INDEX_AFTER)
        move.operand.displacement = 0;
    emit_access(emitter, move.operand, move.loads ? ACCESS_LOAD : ACCESS_STORE,
                move.size * move.count);
    for (unsigned i = 0; i < move.count; i++) {
        unsigned address =
            i ? emit_with(emitter, OP_ADD, 64, SLOT_ADDRESS, move.size) : SLOT_ADDRESS;
        if (!move.loads) {
            emit_store(emitter, address, move.size,
                       move.vector ? SLOT_NONE : arm_read(emitter, move.registers[i]));
        } else if (!move.vector) {
            unsigned value = emit(emitter, OP_LOAD, move.size * 8, address, SLOT_NONE);
            if (move.signed_to)
                value = emit(emitter, OP_SIGN_EXTEND, move.size * 8, value, SLOT_NONE);
            arm_write(emitter, move.registers[i], move.signed_to ? move.signed_to : 64, value);
        }
    }
    if (move.indexing != INDEX_NONE)
        emit_set(emitter, move.operand.base, 64,
                 emit_with(emitter, OP_ADD, 64, move.operand.base, step));
    return true;
}

// An access whose data is not followed. It writes the registers in `written`, a bit for each.
static bool lift_opaque(struct emitter *emitter, uint32_t word, unsigned access, unsigned size,
                        uint64_t written) {
    emit_access(emitter, operand_at(base_register(word), 0), access, size);
    if (access & ACCESS_STORE)
        emit_store(emitter, SLOT_ADDRESS, size, SLOT_NONE);
    for (; written; written &= written - 1)
        arm_write(emitter, __builtin_ctzll(written), 64, SLOT_NONE);
    return true;
}

static uint64_t register_bit(uint32_t word, unsigned low) {
    return UINT64_C(1) << field(word, low, 5);
}

static bool lift_exclusive(struct emitter *emitter, uint32_t word) {
    unsigned size = 1u << (word >> 30);
    bool ordered = field(word, 23, 1), loads = field(word, 22, 1), paired = field(word, 21, 1);
    uint64_t status = register_bit(word, 16), data = register_bit(word, 0);
    if (ordered && paired) // CAS
        return lift_opaque(emitter, word, READ_MODIFY_WRITE, size, status);
    if (ordered) // LDAR, STLR
        return lift_opaque(emitter, word, loads ? ACCESS_LOAD : ACCESS_STORE, size,
                           loads ? data : 0);
    if (paired && size < 4) // CASP
        return lift_opaque(emitter, word, READ_MODIFY_WRITE, size * 8, status | status << 1);
    if (paired)
        data |= register_bit(word, 10);
    return lift_opaque(emitter, word, ACCESS_ATOMIC | (loads ? ACCESS_LOAD : ACCESS_STORE),
                       size << paired, loads ? data : status);
}

static bool lift_atomic(struct emitter *emitter, uint32_t word) {
    enum {
        SWAP = 8,
        LOAD_ACQUIRE = 12
    };
    unsigned operation = field(word, 12, 4);
    if (field(word, 26, 1) || (operation > SWAP && operation != LOAD_ACQUIRE))
        return false;
    return lift_opaque(emitter, word, operation == LOAD_ACQUIRE ? ACCESS_LOAD : READ_MODIFY_WRITE,
                       1u << (word >> 30), register_bit(word, 0));
}

static bool lift_literal(struct emitter *emitter, uint32_t word) {
    unsigned kind = word >> 30;
    bool vector = field(word, 26, 1);
    if (kind == 3)
        return !vector; // a prefetch
    return lift_move(emitter, (struct move){operand_at(SLOT_HERE, signed_field(word, 5, 19) * 4),
                                            .size = vector || kind < 2 ? 4u << kind : 4, .count = 1,
                                            .registers = {field(word, 0, 5)}, .loads = true,
                                            .vector = vector, .signed_to = kind == 2 ? 64 : 0});
}

static bool lift_pair(struct emitter *emitter, uint32_t word) {
    static const enum indexing indexings[] = {INDEX_NONE, INDEX_AFTER, INDEX_NONE, INDEX_BEFORE};
    unsigned kind = word >> 30;
    bool vector = field(word, 26, 1), loads = field(word, 22, 1);
    if (kind == 3 || (kind == 1 && !vector && !loads))
        return false;
    unsigned size = 4u << (vector ? kind : kind >> 1);
    return lift_move(
        emitter, (struct move){operand_at(base_register(word), signed_field(word, 15, 7) * size),
                               indexings[field(word, 23, 2)],
                               size,
                               2,
                               {field(word, 0, 5), field(word, 10, 5)},
                               loads,
                               vector,
                               kind == 1 ? 64 : 0});
}

static void add_index(struct isa_operand *operand, uint32_t word, unsigned scale) {
    unsigned option = field(word, 13, 3), index = field(word, 16, 5);
    if (index == ARM_ZERO_REGISTER)
        return;
    operand->index = index;
    operand->shift = field(word, 12, 1) ? scale : 0;
    operand->extension = option & 1   ? EXTEND_NONE
                         : option & 4 ? EXTEND_SIGNED_32
                                      : EXTEND_UNSIGNED_32;
}

enum offset_form {
    OFFSET_SCALED,
    OFFSET_SIGNED,
    OFFSET_REGISTER
};

static bool lift_single(struct emitter *emitter, uint32_t word, enum offset_form form) {
    unsigned scale = word >> 30, kind = field(word, 22, 2);
    struct move move = {operand_at(base_register(word), 0), .count = 1,
                        .registers = {field(word, 0, 5)}, .vector = field(word, 26, 1)};
    move.loads = move.vector ? kind & 1 : kind != 0;
    if (kind >= 2 && move.vector)
        scale = 4;
    else if (kind >= 2 && scale == 3)
        return kind == 2; // a prefetch
    else if (kind >= 2)
        move.signed_to = kind == 2 ? 64 : 32;
    move.size = 1u << scale;
    if (form == OFFSET_SCALED) {
        move.operand.displacement = field(word, 10, 12) << scale;
    } else if (form == OFFSET_REGISTER) {
        add_index(&move.operand, word, scale);
    } else {
        move.operand.displacement = signed_field(word, 12, 9);
        if (field(word, 10, 1))
            move.indexing = field(word, 11, 1) ? INDEX_BEFORE : INDEX_AFTER;
    }
    return lift_move(emitter, move);
}

static unsigned structure_size(uint32_t word) {
    static const uint8_t register_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    if (!field(word, 24, 1))
        return register_counts[field(word, 12, 4)] * (field(word, 30, 1) ? 16 : 8);
    unsigned elements = (field(word, 13, 1) << 1 | field(word, 21, 1)) + 1,
             scale = field(word, 14, 2);
    if (scale == 3)
        scale = field(word, 10, 2);
    else if (scale == 2)
        scale += field(word, 10, 1);
    return elements << scale;
}

static bool lift_structure(struct emitter *emitter, uint32_t word) {
    unsigned size = structure_size(word), base = base_register(word), step = field(word, 16, 5);
    if (!size)
        return false;
    lift_opaque(emitter, word, field(word, 22, 1) ? ACCESS_LOAD : ACCESS_STORE, size, 0);
    if (field(word, 23, 1))
        emit_set(emitter, base, 64,
                 emit(emitter, OP_ADD, 64, base, step == 31 ? emit_constant(emitter, size) : step));
    return true;
}

bool arm_lift_memory(struct emitter *emitter, uint32_t word) {
    bool vector = field(word, 26, 1), high = field(word, 24, 1), extended = field(word, 21, 1);
    unsigned low = field(word, 10, 2);
    switch (field(word, 28, 2)) {
    case 0:
        if (vector)
            return !(word >> 31) && lift_structure(emitter, word);
        return !high && lift_exclusive(emitter, word);
    case 1:
        if (!high)
            return lift_literal(emitter, word);
        return !vector && !extended && !low && lift_single(emitter, word, OFFSET_SIGNED); // LDAPUR
    case 2:
        return lift_pair(emitter, word);
    default:
        if (high || !extended)
            return lift_single(emitter, word, high ? OFFSET_SCALED : OFFSET_SIGNED);
        return low == 2 ? lift_single(emitter, word, OFFSET_REGISTER)
                        : !low && lift_atomic(emitter, word);
    }
}
