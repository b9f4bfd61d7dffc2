#include "isa/turn.h"

enum {
    MAX_VISITS = 256,
    MAX_LENGTH = 128
};

struct visit {
    uint32_t place;
    uint16_t parent, length;
};

struct search {
    struct function *function;
    uint32_t start, accessor;
    uint32_t closed_from, closed_to; // an edge that may not be taken
    bool may_recur;
    bool was_cut_short;
};

struct way { // ends with the accessor
    uint32_t places[MAX_LENGTH];
    unsigned length;
};

static bool calls_itself(const struct function *function, const struct place *call) {
    struct outline outline;
    return function->isa->outline(function->tool, call->bytes, call->length, &outline) &&
           outline.direct && call->offset + outline.target == 0;
}

static unsigned ways_on(const struct search *search, uint32_t from, uint32_t next[2]) {
    const struct function *function = search->function;
    const struct place *place = &function->places[from];
    if (place->flow != FLOW_CALL)
        return function_successors(function, from, next);
    next[0] = search->may_recur && calls_itself(function, place) ? function_place_at(function, 0)
                                                                 : function_next(function, from);
    return next[0] != NO_PLACE;
}

static void trace_back(const struct visit *visits, unsigned last, struct way *way) {
    way->length = visits[last].length + 1u;
    for (unsigned at = last; at; at = visits[at].parent)
        way->places[visits[at].length - 1] = visits[at].place;
}

static bool find_way(struct search *search, struct way *way) {
    struct visit visits[MAX_VISITS] = {{search->start}};
    AUTO_FREE uint8_t *seen = allocate(search->function->count / 8 + 1, 1);
    for (unsigned at = 0, count = 1; at < count; at++) {
        search->was_cut_short = count == MAX_VISITS || visits[at].length == MAX_LENGTH;
        if (visits[at].length == MAX_LENGTH)
            break;
        uint32_t from = visits[at].place, next[2];
        for (unsigned i = 0, ways = ways_on(search, from, next); i < ways; i++) {
            uint32_t to = next[i];
            if (from == search->closed_from && to == search->closed_to)
                continue;
            if (to == search->accessor) {
                trace_back(visits, at, way);
                way->places[way->length - 1] = to;
                return true;
            }
            if (count < MAX_VISITS && !(seen[to / 8] >> to % 8 & 1))
                visits[count++] = (struct visit){to, at, visits[at].length + 1};
            seen[to / 8] |= 1u << to % 8;
        }
    }
    return false;
}

static bool take_detour(struct search *search, unsigned detour, struct way *way) {
    for (unsigned i = 0; i + 1 < way->length; i++)
        if (search->function->places[way->places[i]].flow == FLOW_BRANCH && !--detour) {
            search->closed_from = way->places[i];
            search->closed_to = way->places[i + 1];
            return find_way(search, way);
        }
    return false;
}

static void add_copy(struct turn *turn, unsigned to, unsigned from) {
    ARRAY_PUSH(&turn->ops, (struct op){OP_COPY, 64, to, from, SLOT_NONE, SLOT_NONE});
}

static void mark_branch(struct turn *turn, size_t first_op, bool jumps) {
    unsigned number = ++turn->test_count;
    turn->jumps |= jumps << (number - 1);
    for (size_t i = turn->ops.count; i-- > 0;) {
        struct op *op = &turn->ops.items[i];
        if (i >= first_op && op->out == SLOT_TAKEN)
            op->constant = number;
        if (op->code == OP_EQUAL) {
            op->constant = op->constant ?: number;
            return;
        }
    }
}

static void add_instruction(struct turn *turn, struct function *function, uint32_t index,
                            bool is_last) {
    const struct instruction *instruction = function_instruction(function, index);
    const struct place *place = &function->places[index];
    bool counts = instruction->access && turn->access_count + !is_last < TURN_ACCESSES;
    ARRAY_PUSH(&turn->ops, (struct op){OP_CONSTANT, 64, SLOT_HERE, SLOT_NONE, SLOT_NONE, SLOT_NONE,
                                       (uint64_t)place->offset});
    for (unsigned i = 0; i < instruction->op_count; i++) {
        struct op op = instruction->ops[i];
        if (counts && op.out == SLOT_ADDRESS) {
            turn->sizes[turn->access_count++] = instruction->size;
            op.constant = turn->access_count;
            counts = false;
        }
        ARRAY_PUSH(&turn->ops, op);
    }
}

static bool is_wanted(const struct op *op, const bool *live, bool keeps_stores) {
    if (op->code == OP_STORE)
        return keeps_stores && op->a != SLOT_NONE;
    return live[op->out] || (op->code != OP_CONSTANT && op->constant);
}

// What one turn needs of the turn before may need more in its turn, so this goes on until it rests.
static void keep_what_matters(struct turn *turn) {
    AUTO_FREE bool *kept = allocate(turn->ops.count, sizeof *kept);
    bool live[SLOT_COUNT] = {0}, keeps_stores = false;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = turn->ops.count; i-- > 0;) {
            const struct op *op = &turn->ops.items[i];
            if (!kept[i] && !is_wanted(op, live, keeps_stores))
                continue;
            has_grown |= !kept[i];
            kept[i] = true;
            keeps_stores |= op->code == OP_LOAD;
            live[op->out] = false;
            live[op->a] = live[op->b] = live[op->c] = true;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < turn->ops.count; i++)
        if (kept[i])
            turn->ops.items[count++] = turn->ops.items[i];
    turn->ops.count = turn->ops.capacity = count;
    turn->ops.items = reallocate(turn->ops.items, count, sizeof(struct op));
}

static void write_turn(struct function *function, const struct way *way, struct turn *turn) {
    turn->lowest = turn->highest = function->places[way->places[0]].offset;
    for (unsigned i = 0; i < way->length; i++) {
        const struct place *place = &function->places[way->places[i]];
        turn->lowest = place->offset < turn->lowest ? place->offset : turn->lowest;
        turn->highest = place->offset > turn->highest ? place->offset : turn->highest;
        size_t first_op = turn->ops.count;
        bool falls_on = i + 1 < way->length && way->places[i + 1] == way->places[i] + 1;
        if (place->flow != FLOW_CALL)
            add_instruction(turn, function, way->places[i], i + 1 == way->length);
        else if (falls_on) // code reads no other register that a call may have changed
            add_copy(turn, function->isa->result, SLOT_NONE);
        if (place->flow == FLOW_BRANCH && turn->test_count < TURN_TESTS)
            mark_branch(turn, first_op, !falls_on);
    }
    keep_what_matters(turn);
}

bool turn_find(struct function *function, uint32_t accessor, unsigned detour, struct turn *turn) {
    struct search search = {function, accessor, accessor, NO_PLACE, NO_PLACE};
    struct way way;
    if (!find_way(&search, &way)) {
        turn->recurs = search.may_recur = true;
        if (!find_way(&search, &way))
            return false;
    }
    if (detour && !take_detour(&search, detour, &way)) {
        turn->is_only_way = search.closed_from != NO_PLACE && !search.was_cut_short;
        return false;
    }
    write_turn(function, &way, turn);
    return true;
}

bool turn_from_entry(struct function *function, uint32_t accessor, struct turn *turn) {
    struct search search = {function, function_place_at(function, 0), accessor, NO_PLACE, NO_PLACE};
    struct way way;
    if (search.start == NO_PLACE || search.start == accessor || !find_way(&search, &way))
        return false;
    if (flow_is_modelled(function->places[search.start].flow))
        add_instruction(turn, function, search.start, false);
    write_turn(function, &way, turn);
    return true;
}

void turn_deinit(struct turn *turn) {
    ARRAY_FREE(&turn->ops);
}
