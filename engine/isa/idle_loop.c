#include "isa/idle_loop.h"

#include "base/map.h"
#include "isa/bits.h"
#include "isa/spin.h"

#include <string.h>

enum {
    LOCALS = 8,
    CELLS = SLOT_COUNT + LOCALS, // the slots, then the words of the stack that the loop stores to
    SETTLING_TURNS = 2,
};

struct cell {
    struct bits bits;
    uint32_t loads; // that it was computed from, as bits by index on the way
    bool counts;    // or from a count of tries
};

struct trial {
    struct function *function;
    struct idle_loop *loop;
    struct cell cells[CELLS];
    uint64_t local_addresses[LOCALS];
    unsigned local_count;
    uint64_t addresses[WAY_LENGTH];
    bool is_busy, is_bounded;
};

static uint64_t made_up(uint64_t seed) {
    return hash_bytes(&seed, sizeof seed);
}

static struct cell *find_local(struct trial *trial, uint64_t address) {
    for (unsigned i = 0; i < trial->local_count; i++)
        if (trial->local_addresses[i] == address)
            return &trial->cells[SLOT_COUNT + i];
    return NULL;
}

static void store(struct trial *trial, uint64_t address, struct cell value) {
    if (!find_local(trial, address) && trial->local_count < LOCALS)
        trial->local_addresses[trial->local_count++] = address;
    struct cell *local = find_local(trial, address);
    trial->is_busy |= !local;
    if (local)
        *local = value;
}

static void run_op(struct trial *trial, const struct op *op, unsigned index) {
    struct cell *cells = trial->cells, a = cells[op->a], b = cells[op->b], c = cells[op->c];
    if (op->code == OP_STORE) {
        b.bits = bits_zero_extend(b.bits, op->width);
        store(trial, a.bits.value, b);
    } else if (op->code == OP_LOAD) {
        const struct cell *local = find_local(trial, a.bits.value);
        cells[op->out] =
            local ? *local : (struct cell){bits_of(made_up(a.bits.value)), 1u << index};
        cells[op->out].bits = bits_zero_extend(cells[op->out].bits, op->width);
    } else {
        cells[op->out] =
            (struct cell){bits_result(op, (struct bits[]){a.bits, b.bits, c.bits}),
                          a.loads | b.loads | c.loads, a.counts || b.counts || c.counts};
    }
}

static void run_turn(struct trial *trial, bool is_settled) {
    struct idle_loop *loop = trial->loop;
    struct cell *cells = trial->cells;
    loop->tests = loop->polls = 0;
    for (unsigned index = 0; index < loop->way.length; index++) {
        uint32_t place = loop->way.places[index];
        const struct instruction *instruction = function_instruction(trial->function, place);
        cells[SLOT_HERE].bits = bits_of((uint64_t)trial->function->places[place].offset);
        cells[SLOT_TAKEN] = cells[SLOT_ADDRESS] = (struct cell){0};
        for (unsigned i = 0; i < instruction->op_count; i++)
            run_op(trial, &instruction->ops[i], index);
        trial->is_busy |= is_settled && trial->addresses[index] != cells[SLOT_ADDRESS].bits.value;
        trial->addresses[index] = cells[SLOT_ADDRESS].bits.value;
        trial->is_bounded |= cells[SLOT_TAKEN].counts;
        if (cells[SLOT_TAKEN].loads && !cells[SLOT_TAKEN].counts) {
            loop->tests |= 1u << index;
            loop->polls |= cells[SLOT_TAKEN].loads;
        }
    }
}

// Marks what a turn counts up or down by one, and returns whether there is any. Any other change
// is work.
static bool find_counts(struct trial *trial, const struct cell before[CELLS]) {
    bool has_count = false;
    for (unsigned i = 0; i < SLOT_COUNT + trial->local_count; i++) {
        struct cell *cell = &trial->cells[i];
        if (i >= ISA_REGISTERS && i < SLOT_COUNT)
            continue;
        uint64_t change = cell->bits.value - before[i].bits.value;
        cell->counts = (uint32_t)change == 1 || (uint32_t)change == UINT32_MAX;
        trial->is_busy |= !bits_complete(cell->bits) || (change && !cell->counts);
        has_count |= cell->counts;
    }
    return has_count;
}

// As in `for (...) if (verbose) count++`, where the test only steps over some work.
static bool tests_lead_back(struct function *function, const struct idle_loop *loop) {
    for (unsigned index = 0; index < loop->way.length; index++) {
        uint32_t next[2];
        unsigned count = loop->tests >> index & 1
                             ? function_successors(function, loop->way.places[index], next)
                             : 0;
        struct way back;
        for (unsigned i = 0; i < count; i++)
            if (next[i] != loop->way.places[(index + 1) % loop->way.length] &&
                (lies_on(function, next[i], &loop->way) ||
                 find_way(function, next[i], is_plain, lies_on, &loop->way, &back)))
                return true;
    }
    return false;
}

// A count that ends nothing may be the loop's purpose, as in a benchmark, so it is taken for work.
static bool is_idle(struct function *function, struct idle_loop *loop) {
    struct trial trial = {function, loop};
    for (unsigned slot = 0; slot <= SLOT_THREAD; slot++)
        trial.cells[slot].bits = bits_of(made_up(slot));
    for (unsigned turn = 0; turn < SETTLING_TURNS; turn++)
        run_turn(&trial, false);
    bool has_count = false;
    for (unsigned turn = 0; turn < 2; turn++) {
        struct cell before[CELLS];
        memcpy(before, trial.cells, sizeof before);
        run_turn(&trial, true);
        has_count = find_counts(&trial, before);
    }
    return !trial.is_busy && loop->tests &&
           (!has_count || (trial.is_bounded && !tests_lead_back(function, loop)));
}

// Vector registers are not modelled, so an instruction that shows no effect may be doing work.
static bool shows_effect(const struct instruction *instruction) {
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].out <= SLOT_SIGN || instruction->ops[i].code == OP_STORE)
            return true;
    return false;
}

static bool may_idle(struct function *function, uint32_t place, const void *context) {
    if (!is_plain(function, place, context))
        return false;
    const struct instruction *instruction = function_instruction(function, place);
    if (instruction->unsupported || instruction->repeat)
        return false;
    if (instruction->access & ACCESS_STORE)
        return accesses_own_frame(function, instruction);
    return function->places[place].flow != FLOW_NEXT || function->places[place].padding ||
           shows_effect(instruction);
}

static void examine(struct function *function, uint32_t place) {
    struct idle_loop loop = {0};
    // The first search lifts no instruction, and ends the matter for most.
    if (!find_way_round(function, place, only_flows, &loop.way) ||
        !may_idle(function, place, NULL) || !find_way_round(function, place, may_idle, &loop.way) ||
        !is_idle(function, &loop))
        return;
    struct idle_loop *kept = NEW(struct idle_loop);
    *kept = loop;
    *function->footprint += sizeof loop;
    ARRAY_PUSH(&function->idle_loops, kept);
}

struct idle_loop *idle_loop_at(struct function *function, uint32_t place) {
    ARRAY_EACH(loop, &function->idle_loops)
        if (lies_on(function, place, &(*loop)->way))
            return *loop;
    if (function->places[place].is_examined)
        return NULL;
    function->places[place].is_examined = true;
    examine(function, place);
    return idle_loop_at(function, place);
}
