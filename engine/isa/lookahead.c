#include "isa/lookahead.h"

#include "isa/emit.h"

#include <string.h>

#define MAX_STEPS 160 // over all the ways on
#define MAX_FORKS 6
#define MAX_STORES 16

struct stored {
    uint64_t address;
    unsigned size;
    struct bits data;
};

struct machine {
    struct bits slots[SLOT_COUNT];
    struct stored stores[MAX_STORES]; // to the stack, oldest first
    unsigned store_count;
    bool copy_is_stale;
};

struct run {
    const struct scene *scene;
    uint32_t goal;
    unsigned steps, forks, arrivals;
    struct found_address located;
};

static void machine_init(struct machine *machine, const struct state *state) {
    *machine = (struct machine){0};
    memcpy(machine->slots, state->slots, sizeof state->slots);
}

static struct bits load(const struct machine *machine, const struct state *state,
                        struct bits address, unsigned size) {
    if (!state_is_private(state, address, size))
        return NO_BITS;
    for (unsigned i = machine->store_count; i-- > 0;) {
        const struct stored *stored = &machine->stores[i];
        if (may_overlap(address, size, stored->address, stored->size))
            return stored->address == address.value ? stored->data : NO_BITS;
    }
    return machine->copy_is_stale ? NO_BITS : state_read_stack(state, address.value, size);
}

static void store(struct machine *machine, const struct state *state, const struct op *op) {
    struct bits address = machine->slots[op->a];
    if (!may_overlap(address, op->constant, state->private_start,
                     state->private_end - state->private_start))
        return;
    if (!bits_complete(address) || machine->store_count == MAX_STORES) {
        machine->store_count = 0;
        machine->copy_is_stale = true;
    }
    if (bits_complete(address))
        machine->stores[machine->store_count++] = (struct stored){
            address.value, op->constant, bits_low(machine->slots[op->b], op->width)};
}

static void execute(struct machine *machine, const struct state *state, const struct op *ops,
                    unsigned count, uint64_t pc) {
    struct bits *slots = machine->slots;
    slots[SLOT_HERE] = bits_of(pc);
    slots[SLOT_TAKEN] = slots[SLOT_ADDRESS] = NO_BITS;
    for (const struct op *op = ops; op < ops + count; op++) {
        if (op->code == OP_STORE)
            store(machine, state, op);
        else if (op->code == OP_LOAD)
            slots[op->out] =
                bits_zero_extend(load(machine, state, slots[op->a], op->width / 8), op->width);
        else
            slots[op->out] =
                bits_result(op, (struct bits[]){slots[op->a], slots[op->b], slots[op->c]});
    }
}

static struct bits base_of(const struct machine *machine, const struct isa_operand *operand) {
    return operand->base < ISA_REGISTERS ? machine->slots[operand->base] : NO_BITS;
}

// Returns what the instruction accessed.
static struct found_address step(struct machine *machine, const struct scene *scene,
                                 uint32_t place) {
    const struct instruction *instruction = function_instruction(scene->function, place);
    struct bits base = base_of(machine, &instruction->operand);
    execute(machine, scene->state, instruction->ops, instruction->op_count,
            scene->start + scene->function->places[place].offset);
    return (struct found_address){machine->slots[SLOT_ADDRESS], base};
}

static bool arrive(struct run *run, struct found_address found) {
    if (!run->arrivals++)
        run->located = found;
    if (memcmp(&found.base, &run->located.base, sizeof found.base) != 0)
        run->located.base = NO_BITS;
    return bits_complete(found.address) && found.address.value == run->located.address.value;
}

static bool run_from(struct run *run, struct machine machine, uint32_t index) {
    const struct function *function = run->scene->function;
    while (index < function->count && run->steps++ < MAX_STEPS) {
        const struct place *place = &function->places[index];
        struct found_address found = step(&machine, run->scene, index);
        if (index == run->goal)
            return arrive(run, found);
        if (!flow_is_modelled(place->flow))
            return false;
        struct bits taken = place->flow == FLOW_BRANCH ? machine.slots[SLOT_TAKEN]
                                                       : bits_of(place->flow == FLOW_JUMP);
        if (!(taken.known & 1) &&
            (run->forks++ == MAX_FORKS || !run_from(run, machine, place->target)))
            return false;
        index = taken.value & 1 ? place->target : function_next(function, index);
    }
    return false;
}

bool lookahead_address(const struct scene *scene, uint32_t accessor,
                       struct found_address *located) {
    struct run run = {scene, accessor};
    struct machine machine;
    machine_init(&machine, scene->state);
    bool found = run_from(&run, machine, scene->place);
    *located = run.located;
    return found;
}

// Takes every way that stays in the loop, whatever the branches' conditions.
static bool poll_from(struct run *run, struct machine machine, uint32_t index) {
    const struct function *function = run->scene->function;
    while (index < function->count && function->places[index].spins && run->steps++ < MAX_STEPS) {
        struct found_address found = step(&machine, run->scene, index);
        if (index == run->goal)
            return arrive(run, found);
        uint32_t next[2];
        unsigned count = function_successors(function, index, next);
        if (count == 2 && function->places[next[0]].spins && run->forks++ < MAX_FORKS &&
            poll_from(run, machine, next[0]))
            return true;
        index = count ? next[count - 1] : NO_PLACE;
        if (count == 2 && !function->places[index].spins)
            index = next[0];
    }
    return false;
}

bool lookahead_poll(const struct scene *scene, uint32_t poll, struct found_address *located) {
    struct run run = {scene, poll};
    struct machine machine;
    machine_init(&machine, scene->state);
    bool found = poll_from(&run, machine, scene->place);
    *located = run.located;
    return found;
}

void lookahead_along(const struct scene *scene, const struct way *way, struct step_ahead *steps) {
    struct machine machine;
    machine_init(&machine, scene->state);
    for (unsigned i = 0; i < way->length; i++) {
        steps[i].address = step(&machine, scene, way->places[i]).address;
        steps[i].taken = machine.slots[SLOT_TAKEN];
    }
}

struct found_address operand_address(const struct state *state, const struct isa_operand *operand,
                                     uint64_t pc) {
    struct emitter emitter = {0};
    struct machine machine;
    machine_init(&machine, state);
    unsigned address = emit_address(&emitter, operand);
    execute(&machine, state, emitter.ops, emitter.instruction.op_count, pc);
    return (struct found_address){machine.slots[address], base_of(&machine, operand)};
}
