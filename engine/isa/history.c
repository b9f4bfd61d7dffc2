#include "isa/history.h"

#include <string.h>

static value_id new_value(struct history *history, struct bits bits) {
    struct knowledge *now = &history->now;
    now->values[now->value_count] = bits;
    now->first_use[now->value_count] = 0;
    return now->value_count++;
}

void history_init(struct history *history, const struct state *state) {
    history->state = state;
    history->queued = 0;
    history->now.value_count = history->now.transfer_count = 0;
    history->now.equation_count = 1;
    memset(history->now.slots, 0, sizeof history->now.slots);
    new_value(history, NO_BITS);
    for (unsigned slot = 0; slot < SLOT_HERE; slot++)
        if (state->slots[slot].known)
            history->now.slots[slot] = new_value(history, state->slots[slot]);
}

void knowledge_copy(struct knowledge *to, const struct knowledge *from) {
    memcpy(to, from, offsetof(struct knowledge, first_use));
    memcpy(to->first_use, from->first_use, from->value_count * sizeof *from->first_use);
    memcpy(to->values, from->values, from->value_count * sizeof *from->values);
}

bool history_has_room(const struct history *history, const struct instruction *instruction) {
    const struct knowledge *now = &history->now;
    return now->value_count + 3 * instruction->op_count + 3 <= HISTORY_VALUES &&
           now->equation_count + instruction->op_count <= HISTORY_EQUATIONS &&
           now->transfer_count + 4 <= HISTORY_TRANSFERS;
}

static void enqueue(struct history *history, unsigned equation) {
    if (!history->equations[equation].queued) {
        history->equations[equation].queued = true;
        history->queue[history->queued++] = equation;
    }
}

static unsigned next_use(const struct equation *equation, value_id value) {
    unsigned position = 0;
    while (equation->values[position] != value)
        position++;
    return equation->next_use[position];
}

// Returns whether that was news.
static bool learn(struct history *history, value_id value, struct bits bits) {
    struct bits *old = &history->now.values[value];
    history->contradicted |= !bits_agree(*old, bits);
    if (!value || history->contradicted || !(bits.known & ~old->known))
        return false;
    old->known |= bits.known;
    old->value |= bits.value;
    for (unsigned use = history->now.first_use[value]; use;
         use = next_use(&history->equations[use], value))
        enqueue(history, use);
    return true;
}

static void solve(struct history *history, const struct equation *equation) {
    struct bits in[3];
    for (unsigned i = 0; i < 3; i++)
        in[i] = history_value(history, equation->values[i]);
    learn(history, equation->values[3], bits_result(equation->op, in));
    struct bits out = history_value(history, equation->values[3]);
    for (unsigned i = 0; i < 3; i++)
        if (equation->values[i] && !bits_complete(in[i]))
            learn(history, equation->values[i], bits_input(equation->op, in, out, i));
}

// What a transfer left in a stack slot is what later loads of it got, and what the copy holds,
// up to the first store that may have touched it.
static bool follow_stack_slot(struct history *history, unsigned index) {
    const struct transfer *transfer = &history->transfers[index];
    struct bits address = history_value(history, transfer->address);
    if (!transfer->data || !state_is_private(history->state, address, transfer->size))
        return false;
    while (index-- > 0) {
        const struct transfer *later = &history->transfers[index];
        struct bits other = history_value(history, later->address);
        if (later->stores && may_overlap(other, later->size, address.value, transfer->size))
            return false;
        if (later->stores || !bits_complete(other) || other.value != address.value)
            continue;
        unsigned width = 8 * (later->size < transfer->size ? later->size : transfer->size);
        struct bits left = bits_low(history_value(history, transfer->data), width);
        struct bits found = bits_low(history_value(history, later->data), width);
        bool news = learn(history, later->data, left);
        if (learn(history, transfer->data, found) || news)
            return true;
    }
    return learn(history, transfer->data,
                 state_read_stack(history->state, address.value, transfer->size));
}

static void propagate(struct history *history) {
    for (bool news = true; news;) {
        while (history->queued) {
            struct equation *equation = &history->equations[history->queue[--history->queued]];
            equation->queued = false;
            solve(history, equation);
        }
        news = false;
        for (unsigned index = 0; index < history->now.transfer_count; index++)
            news |= follow_stack_slot(history, index);
    }
}

static value_id value_in(struct history *history, unsigned slot) {
    if (slot != SLOT_NONE && !history->now.slots[slot])
        history->now.slots[slot] = new_value(history, NO_BITS);
    return history->now.slots[slot];
}

static void add_equation(struct history *history, const struct op *op, value_id out) {
    unsigned index = history->now.equation_count++;
    struct equation *equation = &history->equations[index];
    *equation = (struct equation){
        op, {value_in(history, op->a), value_in(history, op->b), value_in(history, op->c), out}};
    for (unsigned i = 0; i < 4; i++)
        equation->next_use[i] = history->now.first_use[equation->values[i]];
    for (unsigned i = 0; i < 4; i++)
        history->now.first_use[equation->values[i]] = index;
    enqueue(history, index);
}

static void add_op(struct history *history, const struct op *op) {
    struct knowledge *now = &history->now;
    if (op->code == OP_STORE) {
        history->transfers[now->transfer_count++] = (struct transfer){
            value_in(history, op->a), value_in(history, op->b), op->constant, true};
        return;
    }
    value_id out = now->slots[op->out];
    if (!out)
        return; // nothing later reads it
    now->slots[op->out] = 0;
    add_equation(history, op, out);
    if (op->code == OP_LOAD)
        history->transfers[now->transfer_count++] =
            (struct transfer){value_in(history, op->a), out, op->width / 8, false};
}

bool history_step_back(struct history *history, const struct instruction *instruction, uint64_t pc,
                       bool taken, value_id *address) {
    value_id *slots = history->now.slots;
    memset(slots + SLOT_HERE, 0, (SLOT_COUNT - SLOT_HERE) * sizeof *slots);
    history->contradicted = false;
    slots[SLOT_HERE] = new_value(history, bits_of(pc));
    slots[SLOT_TAKEN] = new_value(history, bits_of(taken));
    if (address)
        *address = value_in(history, SLOT_ADDRESS);
    for (unsigned i = instruction->op_count; i-- > 0;)
        add_op(history, &instruction->ops[i]);
    propagate(history);
    return !history->contradicted;
}
