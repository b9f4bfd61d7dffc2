// Tells the load of a read-modify-write, such as `x++`, from a load that only reads.
#include "isa/decoder.h"

#define MAX_STEPS 12

static bool is_same_address(const struct function *function, uint32_t load,
                            const struct isa_operand *from, uint32_t store,
                            const struct isa_operand *to) {
    int64_t step = from->base == SLOT_HERE
                       ? function->places[store].offset - function->places[load].offset
                       : 0;
    return from->base == to->base && from->index == to->index && from->shift == to->shift &&
           from->extension == to->extension && from->narrow == to->narrow &&
           from->thread_local == to->thread_local &&
           (uint64_t)from->displacement == (uint64_t)to->displacement + (uint64_t)step;
}

static bool moves_address(const struct instruction *instruction,
                          const struct isa_operand *operand) {
    for (unsigned i = 0; i < instruction->op_count; i++) {
        unsigned out = instruction->ops[i].out;
        if (out != SLOT_NONE && (out == operand->base || out == operand->index))
            return true;
    }
    return false;
}

bool isa_stores_back(struct isa_decoder *decoder, struct isa_function code, uint64_t pc) {
    struct scene scene;
    if (!decoder_locate_in(decoder, code, pc, &scene))
        return false;
    struct function *function = scene.function;
    const struct instruction *load = function_instruction(function, scene.place), *last = load;
    if (!(load->access & ACCESS_LOAD) || load->unsupported)
        return false;
    uint32_t place = scene.place;
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        if (function->places[place].flow != FLOW_NEXT || moves_address(last, &load->operand))
            return false;
        place = function_next(function, place);
        if (place == NO_PLACE)
            return false;
        last = function_instruction(function, place);
        if (last->access & ACCESS_STORE && !last->unsupported && last->size >= load->size &&
            is_same_address(function, scene.place, &load->operand, place, &last->operand))
            return true;
    }
    return false;
}
