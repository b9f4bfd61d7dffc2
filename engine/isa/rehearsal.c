#include "isa/rehearsal.h"

#include "base/map.h"

enum {
    STORES_KEPT = 64
};

struct store {
    uint64_t address;
    struct traced value;
};

struct run {
    struct stage *stage;
    struct rehearsal *result;
    uint64_t seed, draws;
    unsigned turn, access;
    struct traced slots[SLOT_COUNT];
    struct store stores[STORES_KEPT];
    unsigned store_count;
};

// Narrow numbers are kept small, so that an `int` index times an `int` length does not overflow.
static uint64_t made_up(const struct run *run, uint64_t name, unsigned width) {
    uint64_t bits = hash_number(hash_number(name) + run->seed);
    return bits & low_mask(width == 64 ? 28 : width < 12 ? width : 12);
}

static bool read_live(struct stage *stage, uint64_t address, unsigned size, uint64_t *number) {
    for (const struct data_read *read = stage->reads; read < stage->reads + stage->read_count;
         read++)
        if (read->address == address && read->size == size) {
            *number = read->number;
            return true;
        }
    *number = 0;
    if (!stage->live || stage->attempts == READS_LIMIT)
        return false;
    stage->attempts++;
    if (!stage->live->read_data(stage->live->context, address, number, size))
        return false;
    stage->reads[stage->read_count++] = (struct data_read){address, *number, size};
    return true;
}

static uint64_t read_memory(struct run *run, struct traced address, unsigned width,
                            bool *is_made_up) {
    struct stage *stage = run->stage;
    uint64_t number;
    if (stage->state) {
        struct bits copy = state_read_stack(stage->state, address.number, width / 8);
        if (copy.known)
            return copy.value;
    }
    if (!address.is_made_up && read_live(stage, address.number, width / 8, &number))
        return number;
    *is_made_up = run->result->has_guessed = true;
    return made_up(run, stage->is_frozen ? 0 : address.number, width);
}

static struct traced load(struct run *run, struct traced address, unsigned width) {
    for (unsigned back = 1; back <= run->store_count && back <= STORES_KEPT; back++) {
        struct store store = run->stores[(run->store_count - back) % STORES_KEPT];
        if (store.address == address.number) {
            store.value.number &= low_mask(width);
            return store.value;
        }
    }
    bool has_moved = run->turn && run->result->addresses[run->turn - 1][run->access].number !=
                                      run->result->addresses[run->turn][run->access].number;
    struct traced value = address;
    bool is_made_up = false;
    value.number = read_memory(run, address, width, &is_made_up);
    value.is_made_up |= is_made_up;
    value.depth += value.depth < UINT8_MAX;
    value.loader = run->access;
    value.is_fresh |= has_moved;
    return value;
}

static void inherit(struct traced *value, const struct traced *from) {
    value->is_fresh |= from->is_fresh;
    value->is_made_up |= from->is_made_up;
    value->is_scrambled |= from->is_scrambled;
    value->is_lost |= from->is_lost;
    if (from->depth > value->depth) {
        value->depth = from->depth;
        value->loader = from->loader;
    }
}

static bool scrambles(const struct run *run, const struct op *op) {
    enum {
        TABLE_BITS = 40,
        FEW_BITS = 12
    };
    uint64_t mask = run->slots[op->b].number;
    // A mask may also align a pointer, strip its tag, or pick a few bytes.
    if (op->code == OP_AND)
        return run->slots[op->b].is_made_up ||
               (!(mask >> TABLE_BITS) && mask & 1 && mask >> FEW_BITS && mask != UINT32_MAX);
    return op->code == OP_REMAINDER || op->code == OP_MULTIPLY_HIGH ||
           op->code == OP_ROTATE_RIGHT ||
           (op->code == OP_XOR && run->slots[op->a].is_made_up && run->slots[op->b].is_made_up);
}

static struct traced compute(struct run *run, const struct op *op) {
    const uint8_t from[] = {op->a, op->b, op->c};
    struct bits in[COUNT_OF(from)];
    struct traced value = {.is_scrambled = scrambles(run, op)};
    for (size_t i = 0; i < COUNT_OF(from); i++) {
        in[i] = from[i] == SLOT_NONE ? NO_BITS : bits_of(run->slots[from[i]].number);
        struct traced source = run->slots[from[i]];
        if (i == 2) // a choice does not follow a pointer: think of a binary search
            source.depth = source.is_scrambled = 0;
        inherit(&value, &source);
    }
    struct bits result = bits_result(op, in);
    value.number = result.value;
    if (!bits_complete(result)) {
        value.number |= made_up(run, ~run->draws++, 64) & ~result.known;
        value.is_lost = value.is_made_up = run->result->has_guessed = true;
    }
    return value;
}

static void perform(struct run *run, const struct op *op) {
    struct traced *slots = run->slots;
    if (op->code == OP_STORE) {
        struct traced value = op->b == SLOT_NONE
                                  ? (struct traced){.is_made_up = true, .is_lost = true}
                                  : slots[op->b];
        run->stores[run->store_count++ % STORES_KEPT] = (struct store){slots[op->a].number, value};
        return;
    }
    if (op->code == OP_EQUAL && op->constant) {
        unsigned spare = 64 - op->width;
        run->result->gaps[run->turn][op->constant - 1] =
            (int64_t)((slots[op->a].number - slots[op->b].number) << spare) >> spare;
    }
    slots[op->out] = op->code == OP_LOAD ? load(run, slots[op->a], op->width) : compute(run, op);
    if (op->out == SLOT_HERE)
        slots[SLOT_HERE].number += run->stage->function_start;
    if (op->out == SLOT_TAKEN && op->constant)
        run->result->jumps[run->turn][op->constant - 1] = slots[SLOT_TAKEN];
    if (op->out == SLOT_ADDRESS && op->constant) {
        run->access = (unsigned)op->constant - 1;
        run->result->addresses[run->turn][run->access] = slots[SLOT_ADDRESS];
    }
}

void rehearse(struct stage *stage, uint64_t seed, struct rehearsal *rehearsal) {
    struct run run = {stage, rehearsal, seed};
    *rehearsal = (struct rehearsal){.has_guessed = !stage->state};
    for (unsigned slot = 0; slot < SLOT_HERE; slot++)
        run.slots[slot] = stage->state && stage->state->slots[slot].known
                              ? (struct traced){stage->state->slots[slot].value}
                              : (struct traced){made_up(&run, slot + 1, 64), .is_made_up = true};
    for (; run.turn < TURNS; run.turn++)
        ARRAY_EACH(op, &stage->turn->ops)
            perform(&run, op);
}
