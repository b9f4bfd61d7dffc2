#include "isa/function.h"

#include "isa/emit.h"

#include <string.h>

uint32_t function_place_at(const struct function *function, int64_t offset) {
    uint32_t low = COUNT_LEADING(place, function->places, function->count, place->offset < offset);
    return low < function->count && function->places[low].offset == offset ? low : NO_PLACE;
}

void function_destroy(struct function *function) {
    for (uint32_t place = 0; place < function->count; place++) {
        free(function->places[place].lifted);
        free(function->places[place].loop);
    }
    ARRAY_EACH(loop, &function->idle_loops)
        free(*loop);
    ARRAY_FREE(&function->idle_loops);
    ARRAY_EACH(piece, &function->pieces)
        free(piece->bytes);
    ARRAY_FREE(&function->pieces);
    free(function->places);
    free(function);
}

const struct instruction *function_instruction(struct function *function, uint32_t index) {
    struct place *place = &function->places[index];
    if (!place->lifted) {
        struct emitter emitter = {.instruction.operand = operand_at(SLOT_NONE, 0)};
        function->isa->lift(function->tool, place->bytes, place->length, &emitter);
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

uint32_t function_next(const struct function *function, uint32_t index) {
    return index + 1 < function->count && function->places[index + 1].fallen_into ? index + 1
                                                                                  : NO_PLACE;
}

unsigned function_successors(const struct function *function, uint32_t index, uint32_t next[2]) {
    const struct place *place = &function->places[index];
    unsigned count = 0;
    if (flow_is_modelled(place->flow) && function_next(function, index) != NO_PLACE)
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
