#include "isa/trail.h"

#include <string.h>

static value_id new_value(struct trail *trail, struct bits bits) {
    struct knowledge *now = &trail->now;
    now->values[now->value_count] = bits;
    now->first_use[now->value_count] = 0;
    return now->value_count++;
}

void trail_init(struct trail *trail, const struct state *state) {
    trail->state = state;
    trail->queued = 0;
    trail->now.value_count = trail->now.transfer_count = 0;
    trail->now.equation_count = 1;
    memset(trail->now.slots, 0, sizeof trail->now.slots);
    new_value(trail, NO_BITS);
    for (unsigned slot = 0; slot < SLOT_HERE; slot++)
        if (state->slots[slot].known)
            trail->now.slots[slot] = new_value(trail, state->slots[slot]);
}

void knowledge_copy(struct knowledge *to, const struct knowledge *from) {
    memcpy(to, from, offsetof(struct knowledge, first_use));
    memcpy(to->first_use, from->first_use, from->value_count * sizeof *from->first_use);
    memcpy(to->values, from->values, from->value_count * sizeof *from->values);
}

bool trail_has_room(const struct trail *trail, const struct instruction *instruction) {
    const struct knowledge *now = &trail->now;
    return now->value_count + 3 * instruction->op_count + 3 <= TRAIL_VALUES &&
           now->equation_count + instruction->op_count <= TRAIL_EQUATIONS &&
           now->transfer_count + 4 <= TRAIL_TRANSFERS;
}

static void enqueue(struct trail *trail, unsigned equation) {
    if (!trail->equations[equation].queued) {
        trail->equations[equation].queued = true;
        trail->queue[trail->queued++] = equation;
    }
}

static unsigned next_use(const struct equation *equation, value_id value) {
    unsigned position = 0;
    while (equation->values[position] != value)
        position++;
    return equation->next_use[position];
}

// Returns whether that was news.
static bool learn(struct trail *trail, value_id value, struct bits bits) {
    struct bits *old = &trail->now.values[value];
    trail->contradicted |= !bits_agree(*old, bits);
    if (!value || trail->contradicted || !(bits.known & ~old->known))
        return false;
    old->known |= bits.known;
    old->value |= bits.value;
    for (unsigned use = trail->now.first_use[value]; use;
         use = next_use(&trail->equations[use], value))
        enqueue(trail, use);
    return true;
}

static void solve(struct trail *trail, const struct equation *equation) {
    struct bits in[3];
    for (unsigned i = 0; i < 3; i++)
        in[i] = trail_value(trail, equation->values[i]);
    learn(trail, equation->values[3], bits_result(equation->op, in));
    struct bits out = trail_value(trail, equation->values[3]);
    for (unsigned i = 0; i < 3; i++)
        if (equation->values[i] && !bits_complete(in[i]))
            learn(trail, equation->values[i], bits_input(equation->op, in, out, i));
}

// What a transfer left in a stack slot is what later loads of it got, and what the copy holds,
// up to the first store that may have touched it.
static bool follow_stack_slot(struct trail *trail, unsigned index) {
    const struct transfer *transfer = &trail->transfers[index];
    struct bits address = trail_value(trail, transfer->address);
    if (!transfer->data || !state_is_private(trail->state, address, transfer->size))
        return false;
    while (index-- > 0) {
        const struct transfer *later = &trail->transfers[index];
        struct bits other = trail_value(trail, later->address);
        if (later->stores && may_overlap(other, later->size, address.value, transfer->size))
            return false;
        if (later->stores || !bits_complete(other) || other.value != address.value)
            continue;
        unsigned width = 8 * (later->size < transfer->size ? later->size : transfer->size);
        struct bits left = bits_low(trail_value(trail, transfer->data), width);
        struct bits found = bits_low(trail_value(trail, later->data), width);
        bool news = learn(trail, later->data, left);
        if (learn(trail, transfer->data, found) || news)
            return true;
    }
    return learn(trail, transfer->data,
                 state_read_stack(trail->state, address.value, transfer->size));
}

static void propagate(struct trail *trail) {
    for (bool news = true; news;) {
        while (trail->queued) {
            struct equation *equation = &trail->equations[trail->queue[--trail->queued]];
            equation->queued = false;
            solve(trail, equation);
        }
        news = false;
        for (unsigned index = 0; index < trail->now.transfer_count; index++)
            news |= follow_stack_slot(trail, index);
    }
}

static value_id value_in(struct trail *trail, unsigned slot) {
    if (slot != SLOT_NONE && !trail->now.slots[slot])
        trail->now.slots[slot] = new_value(trail, NO_BITS);
    return trail->now.slots[slot];
}

static void add_equation(struct trail *trail, const struct op *op, value_id out) {
    unsigned index = trail->now.equation_count++;
    struct equation *equation = &trail->equations[index];
    *equation = (struct equation){
        op, {value_in(trail, op->a), value_in(trail, op->b), value_in(trail, op->c), out}};
    for (unsigned i = 0; i < 4; i++)
        equation->next_use[i] = trail->now.first_use[equation->values[i]];
    for (unsigned i = 0; i < 4; i++)
        trail->now.first_use[equation->values[i]] = index;
    enqueue(trail, index);
}

static void add_op(struct trail *trail, const struct op *op) {
    struct knowledge *now = &trail->now;
    if (op->code == OP_STORE) {
        trail->transfers[now->transfer_count++] =
            (struct transfer){value_in(trail, op->a), value_in(trail, op->b), op->constant, true};
        return;
    }
    value_id out = now->slots[op->out];
    if (!out)
        return; // nothing later reads it
    now->slots[op->out] = 0;
    add_equation(trail, op, out);
    if (op->code == OP_LOAD)
        trail->transfers[now->transfer_count++] =
            (struct transfer){value_in(trail, op->a), out, op->width / 8, false};
}

bool trail_step_back(struct trail *trail, const struct instruction *instruction, uint64_t pc,
                     bool taken, value_id *address) {
    value_id *slots = trail->now.slots;
    memset(slots + SLOT_HERE, 0, (SLOT_COUNT - SLOT_HERE) * sizeof *slots);
    trail->contradicted = false;
    slots[SLOT_HERE] = new_value(trail, bits_of(pc));
    slots[SLOT_TAKEN] = new_value(trail, bits_of(taken));
    if (address)
        *address = value_in(trail, SLOT_ADDRESS);
    for (unsigned i = instruction->op_count; i-- > 0;)
        add_op(trail, &instruction->ops[i]);
    propagate(trail);
    return !trail->contradicted;
}
