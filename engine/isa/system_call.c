#include "isa/system_call.h"

#include "isa/decoder.h"
#include "isa/lookahead.h"
#include "isa/spin.h"

#include <string.h>

enum {
    LOOK_BACK = 24, // instructions
    RETURN_ADDRESS_SIZE = 8,
};

static bool writes(struct function *function, uint32_t place, unsigned slot) {
    const struct instruction *instruction = function_instruction(function, place);
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].out == slot)
            return true;
    return false;
}

static bool any_writes(struct function *function, uint32_t first, uint32_t end, unsigned slot) {
    while (first < end && !writes(function, first, slot))
        first++;
    return first < end;
}

// Moves a scene from a wrapper's system call to the return into its caller, whose registers it
// gives. Only for a wrapper without a frame, as such a one has saved nothing.
static bool step_out(struct isa_decoder *decoder, const struct isa_code *code,
                     const struct state *state, struct scene *scene,
                     uint64_t registers[ISA_REGISTERS]) {
    const struct isa *isa = decoder->isa;
    uint32_t entry = function_place_at(scene->function, 0);
    if (scene->place - entry > LOOK_BACK ||
        any_writes(scene->function, entry, scene->place, isa->sp))
        return false;
    memcpy(registers, state->sample->registers, ISA_REGISTERS * sizeof *registers);
    registers[isa->ip] = registers[isa->link];
    if (isa->calls_use_stack) {
        registers[isa->ip] = state_read_stack(state, registers[isa->sp], RETURN_ADDRESS_SIZE).value;
        registers[isa->sp] += RETURN_ADDRESS_SIZE;
    }
    return decoder_locate(decoder, code, registers[isa->ip], scene) && scene->place &&
           scene->function->places[scene->place - 1].flow == FLOW_CALL;
}

// Follows `*slot` back through one instruction that writes it: to a constant, which is returned, or
// to the register that it was copied from, or else to SLOT_NONE.
static struct bits trace_copy(const struct instruction *instruction, unsigned *slot) {
    struct bits values[SLOT_COUNT] = {0};
    uint8_t origins[SLOT_COUNT];
    for (unsigned i = 0; i < SLOT_COUNT; i++)
        origins[i] = i < ISA_REGISTERS ? i : SLOT_NONE;
    for (const struct op *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        if (op->code == OP_STORE)
            continue;
        values[op->out] =
            bits_result(op, (struct bits[]){values[op->a], values[op->b], values[op->c]});
        origins[op->out] = op->code == OP_COPY && op->width >= 32 ? origins[op->a] : SLOT_NONE;
    }
    struct bits value = values[*slot];
    *slot = origins[*slot];
    return value;
}

// What a register held at the instruction before a scene's, from the straight code before that.
// `state` may be NULL. Where the code reaches back to the function's start, `*slot` is left as the
// register that held the value there; else as SLOT_NONE.
static struct bits value_before(const struct scene *scene, const struct state *state,
                                unsigned *slot) {
    struct function *function = scene->function;
    uint32_t end = scene->place - 1, place = end;
    unsigned wanted = *slot;
    for (; *slot != SLOT_NONE; place--) {
        const struct place *here = &function->places[place];
        if (state && *slot != wanted && !any_writes(function, place, scene->place, *slot))
            return state->slots[*slot];
        if (!here->offset)
            return NO_BITS;
        if (!here->fallen_into || here->first_jumper != NO_PLACE || here->table_target ||
            end - place > LOOK_BACK || !flow_is_modelled(here[-1].flow))
            break;
        if (!writes(function, place - 1, *slot))
            continue;
        struct bits value = trace_copy(function_instruction(function, place - 1), slot);
        if (bits_complete(value))
            return value;
    }
    *slot = SLOT_NONE;
    return NO_BITS;
}

static struct bits number_of(struct isa_decoder *decoder, const struct isa_code *code,
                             const struct state *state, struct scene scene) {
    unsigned slot = decoder->isa->system_call.number;
    if (slot != decoder->isa->result)
        return state->slots[slot];
    struct bits number = value_before(&scene, state, &slot);
    uint64_t registers[ISA_REGISTERS];
    if (!bits_complete(number) && slot != SLOT_NONE &&
        step_out(decoder, code, state, &scene, registers))
        return value_before(&scene, NULL, &slot); // as of syscall(SYS_gettid)
    return number;
}

// Most samples follow no call, and this tells so without a sweep of their function.
static bool may_follow_call(const struct isa *isa, const struct isa_code *code, uint64_t address) {
    struct isa_function function;
    size_t length = isa->system_call.length;
    return code->function_at(code->context, address - length, &function) &&
           address - function.start <= function.size &&
           !memcmp(function.bytes + (address - length - function.start),
                   &isa->system_call.instruction, length);
}

static bool locate_return(struct isa_decoder *decoder, const struct isa_code *code,
                          const struct isa_sample *sample, struct scene *scene) {
    const struct isa *isa = decoder->isa;
    decoder_trim(decoder);
    if (!may_follow_call(isa, code, sample->registers[isa->ip]) ||
        !decoder_locate(decoder, code, sample->registers[isa->ip], scene) || !scene->place)
        return false;
    const struct place *before = &scene->function->places[scene->place - 1];
    return before[1].fallen_into && before->length == isa->system_call.length &&
           !memcmp(before->bytes, &isa->system_call.instruction, before->length);
}

bool isa_find_system_call(struct isa_decoder *decoder, const struct isa_code *code,
                          const struct isa_sample *sample, struct isa_system_call *call) {
    struct scene scene;
    struct state state;
    if (!locate_return(decoder, code, sample, &scene) || !state_init(&state, decoder->isa, sample))
        return false;
    struct bits number = number_of(decoder, code, &state, scene);
    *call = (struct isa_system_call){bits_complete(number), number.value,
                                     (int64_t)sample->registers[decoder->isa->result]};
    return true;
}

static uint64_t polled_round(struct scene scene, const struct isa_sample *sample) {
    struct state state;
    struct way way;
    uint32_t call = scene.place - 1;
    if (!state_init(&state, scene.function->isa, sample) ||
        !find_way_round(scene.function, call, only_flows, &way))
        return 0;
    scene.state = &state;
    memmove(way.places, way.places + 1, --way.length * sizeof *way.places);
    struct step_ahead steps[WAY_LENGTH];
    lookahead_along(&scene, &way, steps);
    unsigned poll = last_shared_access(scene.function, &way);
    return poll < way.length && bits_complete(steps[poll].address) ? steps[poll].address.value : 0;
}

uint64_t isa_polled_round_call(struct isa_decoder *decoder, const struct isa_code *code,
                               const struct isa_sample *sample) {
    struct scene scene;
    struct state state;
    if (!locate_return(decoder, code, sample, &scene) || !state_init(&state, decoder->isa, sample))
        return 0;
    uint64_t registers[ISA_REGISTERS];
    struct isa_sample callers = *sample;
    callers.registers = registers;
    return polled_round(scene, sample)
               ?: step_out(decoder, code, &state, &scene, registers) ? polled_round(scene, &callers)
                                                                     : 0;
}
