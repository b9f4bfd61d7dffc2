#include "isa/sweep.h"

#include "isa/jump_tables.h"
#include "isa/spin.h"

struct direct_jump {
    uint32_t from;
    int64_t target;
};

struct sweep {
    struct function *function;
    const struct isa_code *code;
    const struct isa_function *source;
    ARRAY(struct place) places;
    ARRAY(struct direct_jump) direct;
    number_list references; // addresses that the code mentions
};

static bool flow_goes_on(enum flow flow) {
    return flow == FLOW_NEXT || flow == FLOW_OPAQUE || flow == FLOW_CALL || flow == FLOW_BRANCH;
}

static void add_place(struct sweep *sweep, const struct piece *piece, uint32_t position,
                      const struct outline *outline) {
    struct function *function = sweep->function;
    int32_t offset = piece->offset + (int32_t)position;
    if (outline->direct)
        ARRAY_PUSH(&sweep->direct,
                   (struct direct_jump){sweep->places.count, offset + outline->target});
    if (outline->reference_kind != REFERENCE_NONE)
        ARRAY_PUSH(&sweep->references,
                   (uint64_t)outline->reference + (outline->reference_kind == REFERENCE_RELATIVE
                                                       ? sweep->source->start + offset
                                                       : 0));
    if (outline->flow == FLOW_JUMP_REGISTER)
        function->jump_registers |= UINT64_C(1) << outline->target_register;
    function->jumps_through_table |= outline->flow == FLOW_JUMP_TABLE;
    ARRAY_PUSH(&sweep->places,
               (struct place){piece->bytes + position, NULL, NULL, offset, NO_PLACE, NO_PLACE,
                              NO_PLACE, NO_PLACE, outline->length, outline->flow, outline->pauses,
                              outline->padding, .entered = !position});
}

// Bytes that do not decode are harmless only as data after the code: else a jump may hide there.
static bool rest_is_data(const struct sweep *sweep, const struct piece *piece, uint32_t position) {
    ARRAY_EACH(direct, &sweep->direct)
        if (direct->target - piece->offset >= position &&
            direct->target - piece->offset < piece->size)
            return false;
    const struct place *last = &sweep->places.items[sweep->places.count - 1];
    while (last->padding && !last->entered)
        last--;
    return !flow_goes_on(last->flow);
}

static bool sweep_piece(struct sweep *sweep, const struct piece *piece) {
    const struct function *function = sweep->function;
    struct outline outline;
    for (uint32_t position = 0; position < piece->size; position += outline.length) {
        if (!function->isa->outline(function->tool, piece->bytes + position, piece->size - position,
                                    &outline))
            return position && rest_is_data(sweep, piece, position);
        add_place(sweep, piece, position, &outline);
    }
    return true;
}

static void link_jumps(struct sweep *sweep) {
    struct place *places = sweep->function->places;
    ARRAY_EACH(direct, &sweep->direct) {
        uint32_t to = function_place_at(sweep->function, direct->target);
        if (to == NO_PLACE)
            continue;
        if (places[direct->from].flow == FLOW_CALL) {
            places[to].entered = true;
            continue;
        }
        places[direct->from].target = to;
        places[direct->from].next_jumper = places[to].first_jumper;
        places[to].first_jumper = direct->from;
    }
}

// A smaller neighbour that is jumped to at its start, and jumps back, is a cold part: no one calls
// it.
static void close_cold_parts(struct sweep *sweep) {
    struct function *function = sweep->function;
    ARRAY_EACH(piece, &function->pieces) {
        struct place *start = &function->places[function_place_at(function, piece->offset)];
        if (!piece->offset || piece->size >= sweep->source->size)
            continue;
        for (uint32_t from = start->first_jumper; from != NO_PLACE;
             from = function->places[from].next_jumper)
            if ((uint32_t)function->places[from].offset < sweep->source->size)
                start->entered = false;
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
        place->fallen_into = falls && place[-1].offset + place[-1].length == place->offset;
        bool reached = is_reached(place);
        falls = flow_goes_on(place->flow) && (reached || !place->padding);
        place->entered |= !reached;
        orphans |= !reached && !place->padding;
    }
    return orphans;
}

static void find_edges(struct sweep *sweep) {
    struct function *function = sweep->function;
    link_jumps(sweep);
    close_cold_parts(sweep);
    bool indirect = function->jump_registers || function->jumps_through_table;
    bool readable = function->isa->has_plain_tables && sweep->code->read_constant;
    bool found = indirect && readable &&
                 mark_jump_tables(function, sweep->code, sweep->source, &sweep->references);
    bool orphans = link_neighbours(function);
    if (indirect && !found && (orphans || !readable))
        for (uint32_t place = 0; place < function->count; place++)
            function->places[place].table_target = true;
}

struct function *sweep_function(const struct isa *isa, void *tool, const struct isa_code *code,
                                const struct isa_function *source, size_t *footprint) {
    struct function *function = NEW(struct function);
    *function =
        (struct function){isa, tool, find_pieces(isa, tool, code, source), .footprint = footprint};
    struct sweep sweep = {function, code, source};
    bool decoded = true;
    ARRAY_EACH(piece, &function->pieces) {
        decoded = decoded && sweep_piece(&sweep, piece);
        *footprint += piece->size;
    }
    if (decoded) {
        function->count = sweep.places.count;
        function->places =
            reallocate(TAKE(sweep.places.items), function->count, sizeof(struct place));
        find_edges(&sweep);
        mark_spin_loops(function);
    }
    ARRAY_FREE(&sweep.places);
    ARRAY_FREE(&sweep.direct);
    ARRAY_FREE(&sweep.references);
    *footprint += sizeof *function + function->count * sizeof(struct place);
    return function;
}
