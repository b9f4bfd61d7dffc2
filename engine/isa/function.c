#include "isa/function.h"

#include "base/array.h"
#include "isa/emit.h"
#include "isa/jump_tables.h"
#include "isa/spin.h"

#include <string.h>

#define MAX_NEIGHBOURS 16

struct sweep {
    struct function *function;
    const struct isa_code *code;
    const struct isa_function *source;
    number_list targets;    // for each place, the offset that it jumps to, or UINT64_MAX
    number_list exits;      // addresses outside the function that it jumps to
    number_list references; // addresses that it mentions
};

uint32_t function_place_at(const struct function *function, uint64_t offset) {
    uint32_t low = 0, high = function->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (function->places[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < function->count && function->places[low].offset == offset ? low : NO_PLACE;
}

static bool jumps_directly(const struct outline *outline) {
    return outline->direct && (outline->flow == FLOW_JUMP || outline->flow == FLOW_BRANCH);
}

static void note_outline(struct sweep *sweep, uint32_t offset, const struct outline *outline) {
    struct function *function = sweep->function;
    uint64_t target = offset + (uint64_t)outline->target, start = sweep->source->start;
    ARRAY_PUSH(&sweep->targets, jumps_directly(outline) ? target : UINT64_MAX);
    if (jumps_directly(outline) && target >= function->size)
        ARRAY_PUSH(&sweep->exits, start + target);
    if (outline->reference_kind != REFERENCE_NONE)
        ARRAY_PUSH(&sweep->references,
                   (uint64_t)outline->reference +
                       (outline->reference_kind == REFERENCE_RELATIVE ? start + offset : 0));
    if (outline->flow == FLOW_JUMP_REGISTER)
        function->jump_registers |= UINT64_C(1) << outline->target_register;
    function->jumps_through_table |= outline->flow == FLOW_JUMP_TABLE;
}

// Bytes that do not decode are harmless only as data after the code: else a jump may hide there.
static bool rest_is_data(const struct sweep *sweep, const struct place *last, uint32_t offset) {
    ARRAY_EACH(target, &sweep->targets)
        if (*target >= offset && *target < sweep->function->size)
            return false;
    while (last->padding && last->offset)
        last--;
    return !flow_goes_on(last->flow);
}

static void find_places(struct sweep *sweep) {
    struct function *function = sweep->function;
    ARRAY(struct place) places = {0};
    uint32_t offset = 0;
    struct outline outline;
    while (offset < function->size &&
           function->isa->outline(function->tool, function->bytes + offset, function->size - offset,
                                  &outline)) {
        ARRAY_PUSH(&places,
                   (struct place){offset, NO_PLACE, NO_PLACE, NO_PLACE, NO_PLACE, outline.length,
                                  outline.flow, outline.pauses, outline.padding});
        note_outline(sweep, offset, &outline);
        offset += outline.length;
    }
    if (places.count && (offset == function->size ||
                         rest_is_data(sweep, &places.items[places.count - 1], offset))) {
        function->count = places.count;
        function->places = reallocate(places.items, places.count, sizeof *places.items);
    } else {
        ARRAY_FREE(&places);
    }
}

static void link_jumps(struct sweep *sweep) {
    struct function *function = sweep->function;
    for (uint32_t from = 0; from < function->count; from++) {
        uint32_t to = function_place_at(function, sweep->targets.items[from]);
        if (to == NO_PLACE)
            continue;
        function->places[from].target = to;
        function->places[from].next_jumper = function->places[to].first_jumper;
        function->places[to].first_jumper = from;
    }
}

static void mark_jumps_from(struct sweep *sweep, const struct isa_function *other) {
    struct function *function = sweep->function;
    struct outline outline;
    for (uint64_t offset = 0;
         offset < other->size && function->isa->outline(function->tool, other->bytes + offset,
                                                        other->size - offset, &outline);
         offset += outline.length) {
        uint64_t target = other->start + offset + (uint64_t)outline.target - sweep->source->start;
        uint32_t place = outline.direct ? function_place_at(function, target) : NO_PLACE;
        if (place != NO_PLACE) {
            function->places[place].entered = true;
            function->places[place].called |= outline.flow == FLOW_CALL;
        }
    }
}

// A compiler moves cold blocks to a function of their own, which jumps back into the middle of
// this one. Hand-written variants of a routine jump into the one that follows them.
static void mark_entries(struct sweep *sweep) {
    struct isa_function seen[MAX_NEIGHBOURS];
    size_t count = 0;
    sweep->function->places[0].entered = sweep->function->places[0].called = true;
    ARRAY_PUSH(&sweep->exits, sweep->source->start - 1);
    ARRAY_PUSH(&sweep->exits, sweep->source->start - 16);
    ARRAY_EACH(exit, &sweep->exits) {
        bool known = false;
        for (size_t i = 0; i < min_u64(count, MAX_NEIGHBOURS); i++)
            known |= *exit - seen[i].start < seen[i].size;
        struct isa_function other;
        if (known || !sweep->code->function_at(sweep->code->context, *exit, &other) ||
            other.start == sweep->source->start || other.size > MAX_FUNCTION_SIZE)
            continue;
        seen[count++ % MAX_NEIGHBOURS] = other;
        mark_jumps_from(sweep, &other);
    }
}

static bool is_reached(const struct place *place) {
    return place->fallen_into || place->entered || place->table_target ||
           place->first_jumper != NO_PLACE;
}

// Returns whether some code has no known way in, as a landing pad or a case of an unread table.
static bool link_neighbours(struct function *function) {
    bool falls = false, orphans = false;
    for (struct place *place = function->places; place < function->places + function->count;
         place++) {
        place->fallen_into = falls;
        bool reached = is_reached(place);
        falls = flow_goes_on(place->flow) && (reached || !place->padding);
        if (!reached)
            place->entered = place->called = true;
        orphans |= !reached && !place->padding;
    }
    return orphans;
}

static void find_edges(struct sweep *sweep) {
    struct function *function = sweep->function;
    link_jumps(sweep);
    mark_entries(sweep);
    bool indirect = function->jump_registers || function->jumps_through_table;
    bool readable = function->isa->has_plain_tables && sweep->code->read_constant;
    bool found = indirect && readable &&
                 mark_jump_tables(function, sweep->code, sweep->source, &sweep->references);
    bool orphans = link_neighbours(function);
    if (indirect && !found && (orphans || !readable))
        for (uint32_t place = 0; place < function->count; place++)
            function->places[place].table_target = true;
}

struct function *function_create(const struct isa *isa, void *tool, const struct isa_code *code,
                                 const struct isa_function *source, size_t *footprint) {
    struct function *function = NEW(struct function);
    *function = (struct function){.isa = isa, .tool = tool, .footprint = footprint};
    function->size = source->size;
    function->bytes = memcpy(allocate(source->size, 1), source->bytes, source->size);
    struct sweep sweep = {function, code, source};
    find_places(&sweep);
    if (function->count) {
        find_edges(&sweep);
        mark_spin_loops(function);
    }
    ARRAY_FREE(&sweep.targets);
    ARRAY_FREE(&sweep.exits);
    ARRAY_FREE(&sweep.references);
    *footprint += sizeof *function + function->size + function->count * sizeof(struct place);
    return function;
}

void function_destroy(struct function *function) {
    for (uint32_t place = 0; place < function->count; place++)
        free(function->places[place].lifted);
    free(function->places);
    free(function->bytes);
    free(function);
}

const struct instruction *function_instruction(struct function *function, uint32_t index) {
    struct place *place = &function->places[index];
    if (!place->lifted) {
        struct emitter emitter = {.instruction.operand = operand_at(SLOT_NONE, 0)};
        function->isa->lift(function->tool, function->bytes + place->offset, place->length,
                            &emitter);
        size_t size = emitter.instruction.op_count * sizeof(struct op);
        struct instruction *lifted = allocate(1, sizeof *lifted + size);
        *lifted = emitter.instruction;
        memcpy(lifted + 1, emitter.ops, size);
        lifted->ops = (const struct op *)(lifted + 1);
        place->lifted = lifted;
        *function->footprint += sizeof *lifted + size;
    }
    return place->lifted;
}

unsigned function_successors(const struct function *function, uint32_t index, uint32_t next[2]) {
    const struct place *place = &function->places[index];
    unsigned count = 0;
    if ((place->flow == FLOW_NEXT || place->flow == FLOW_BRANCH) && index + 1 < function->count)
        next[count++] = index + 1;
    if (place->target != NO_PLACE)
        next[count++] = place->target;
    return count;
}

struct edge function_first_edge(const struct function *function, uint32_t place) {
    if (function->places[place].fallen_into)
        return (struct edge){place - 1, false};
    return (struct edge){function->places[place].first_jumper, true};
}

struct edge function_next_edge(const struct function *function, uint32_t place, struct edge edge) {
    return (struct edge){edge.jumped ? function->places[edge.from].next_jumper
                                     : function->places[place].first_jumper,
                         true};
}
