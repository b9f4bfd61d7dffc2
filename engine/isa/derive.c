// Decides which instruction ran before a sample, and gets its address in the best way there is.
#include "isa/decoder.h"
#include "isa/emit.h"
#include "isa/fence.h"
#include "isa/lookahead.h"
#include "isa/pattern.h"
#include "isa/polling.h"

#define RETURN_ADDRESS_SIZE 8

static uint64_t address_of(const struct scene *scene, uint32_t place) {
    return scene->start + scene->function->places[place].offset;
}

static void set_address(struct isa_access *access, uint64_t address, enum origin origin) {
    access->has_address = true;
    access->address = address;
    access->origin = origin;
    access->wants_breakpoint = false;
}

static void set_located(const struct isa *isa, struct isa_access *access,
                        struct found_address located, enum origin origin) {
    set_address(access, located.address.value, origin);
    access->has_base = bits_complete(located.base) && !access->operand.thread_local;
    if (access->has_base) {
        access->base_register = isa->dwarf_number(access->operand.base);
        access->base_value = located.base.value;
        access->displacement = access->operand.displacement;
    }
}

static void set_no_access(struct isa_access *access) {
    access->access_known = true;
    access->reason = REASON_NO_ACCESS;
}

static void set_instruction(const struct scene *scene, uint32_t place, struct isa_access *access) {
    const struct instruction *instruction = function_instruction(scene->function, place);
    access->pc = address_of(scene, place);
    access->access_known = instruction->access || !instruction->unsupported;
    access->access = instruction->access;
    access->size = instruction->size;
    access->operand = instruction->operand;
}

// The call's slot for the return address, which the call stores and the return loads.
static void set_return_slot(struct isa_access *access, uint64_t call, uint64_t address,
                            enum access kind) {
    access->pc = call;
    access->access_known = true;
    access->access = kind;
    access->size = RETURN_ADDRESS_SIZE;
    set_address(access, address, ORIGIN_EXACT);
}

static bool has_one_way_in(const struct place *place) {
    return place->fallen_into && !place->entered && place->first_jumper == NO_PLACE;
}

// The instruction whose access a sample that came by this edge stands for, or NO_PLACE. A compare
// retires together with its branch, so its samples land after the branch.
static uint32_t accessor_of(const struct scene *scene, struct edge edge) {
    struct function *function = scene->function;
    const struct place *place = &function->places[edge.from];
    if (place->flow == FLOW_CALL)
        return function->isa->calls_use_stack ? edge.from : NO_PLACE;
    const struct instruction *instruction = function_instruction(function, edge.from);
    if (instruction->access || instruction->unsupported)
        return edge.from;
    if (place->flow != FLOW_BRANCH || !has_one_way_in(place) ||
        lookback_may_have_switched(scene, edge.from))
        return NO_PLACE;
    return function_instruction(function, edge.from - 1)->fuses ? edge.from - 1 : NO_PLACE;
}

static void derive_by_edge(const struct scene *scene, struct edge edge, struct isa_access *access) {
    const struct isa *isa = scene->function->isa;
    const struct isa_sample *sample = scene->state->sample;
    uint32_t accessor = accessor_of(scene, edge);
    if (scene->function->places[accessor].flow == FLOW_CALL) {
        set_return_slot(access, address_of(scene, accessor),
                        sample->registers[isa->sp] - RETURN_ADDRESS_SIZE, ACCESS_LOAD);
        return;
    }
    const struct instruction *instruction = function_instruction(scene->function, accessor);
    if (instruction->unsupported ||
        (instruction->operand.thread_local && !sample->thread_pointer)) {
        set_instruction(scene, accessor, access);
        access->reason = instruction->unsupported ? REASON_UNSUPPORTED : REASON_THREAD_LOCAL;
        return;
    }
    struct found_address located;
    enum lookback result = lookback_address(scene, edge, accessor, &located);
    if (result == LOOKBACK_IMPOSSIBLE)
        return;
    set_instruction(scene, accessor, access);
    if (result != LOOKBACK_LOST) {
        set_located(isa, access, located,
                    result == LOOKBACK_EXACT ? ORIGIN_EXACT : ORIGIN_RECOMPUTED);
    } else if (lookahead_address(scene, accessor, &located)) {
        set_located(isa, access, located, ORIGIN_RESAMPLED);
    } else {
        access->reason = REASON_OVERWRITTEN;
        access->wants_breakpoint = true;
        access->thread_pointer = sample->thread_pointer;
    }
}

// At a function's entry, the return address names a call. That was the last instruction only if
// it leads straight here, and not through a stub or a tail call.
static void derive_at_entry(struct isa_decoder *decoder, const struct isa_code *code,
                            const struct scene *scene, struct isa_access *access) {
    const struct isa *isa = decoder->isa;
    const uint64_t *registers = scene->state->sample->registers;
    struct bits back = state_read_stack(scene->state, registers[isa->sp], RETURN_ADDRESS_SIZE);
    struct scene caller;
    if (!bits_complete(back) || !decoder_locate(decoder, code, back.value, &caller) ||
        !caller.function->places[caller.place].fallen_into)
        return;
    const struct place *call = &caller.function->places[caller.place - 1];
    struct outline outline;
    if (call->flow != FLOW_CALL ||
        !isa->outline(decoder->tool, call->bytes, call->length, &outline))
        return;
    uint64_t pc = address_of(&caller, caller.place - 1);
    if (outline.direct ? pc + (uint64_t)outline.target == registers[isa->ip]
                       : outline.target_register != SLOT_NONE &&
                             registers[outline.target_register] == registers[isa->ip]) {
        set_return_slot(access, pc, registers[isa->sp], ACCESS_STORE);
        access->in_caller = true;
    }
}

// The ways in that the registers leave open.
struct ways {
    unsigned accessing, others;
    struct edge edge; // one of the accessing
};

static struct ways open_ways(const struct scene *scene, bool by_stranger) {
    const struct function *function = scene->function;
    struct ways ways = {.others = by_stranger};
    struct edge first = function_first_edge(function, scene->place);
    bool alone = !by_stranger && first.from != NO_PLACE &&
                 function_next_edge(function, scene->place, first).from == NO_PLACE;
    for (struct edge edge = first; edge.from != NO_PLACE && ways.accessing < 2;
         edge = function_next_edge(function, scene->place, edge))
        if (accessor_of(scene, edge) != NO_PLACE &&
            (alone || lookback_may_have_come(scene, edge))) {
            ways.accessing++;
            ways.edge = edge;
        }
    bool matters =
        ways.accessing == 1 || (!ways.accessing && function->places[scene->place].entered);
    for (struct edge edge = first; matters && edge.from != NO_PLACE && ways.others == by_stranger;
         edge = function_next_edge(function, scene->place, edge))
        ways.others += accessor_of(scene, edge) == NO_PLACE && lookback_may_have_come(scene, edge);
    return ways;
}

static void derive_from_previous(struct isa_decoder *decoder, const struct isa_code *code,
                                 const struct scene *scene, struct isa_access *access) {
    bool switched = lookback_may_have_switched(scene, scene->place);
    bool entered = scene->function->places[scene->place].entered;
    struct ways ways = open_ways(scene, switched || entered);
    access->reason = REASON_JUMP_TARGET;
    if (ways.accessing) {
        if (ways.accessing == 1 && !ways.others)
            derive_by_edge(scene, ways.edge, access);
    } else if (entered && decoder->isa->calls_use_stack) {
        if (ways.others == 1 && !switched)
            derive_at_entry(decoder, code, scene, access);
    } else if (!switched || !scene->function->jumps_through_table) {
        set_no_access(access);
    }
}

// With its fence, the store does what an atomic one does.
static bool derive_through_fence(const struct scene *scene, struct isa_access *access) {
    struct found_address located;
    uint32_t store = store_behind_fence(scene, &located);
    if (store == NO_PLACE)
        return false;
    set_instruction(scene, store, access);
    access->access |= ACCESS_ATOMIC;
    set_located(scene->function->isa, access, located, ORIGIN_EXACT);
    return true;
}

// A locked instruction is never marked, so that taking a lock shows apart from waiting for it.
static void mark_spin(const struct scene *scene, struct isa_access *access) {
    const struct place *here = &scene->function->places[scene->place];
    bool after_pause = here->fallen_into && here[-1].pauses;
    if (access->access) {
        uint32_t accessor = function_place_at(scene->function, access->pc - scene->start);
        access->spin = accessor != NO_PLACE && scene->function->places[accessor].spins &&
                       !(access->access & ACCESS_ATOMIC);
        return;
    }
    access->spin = here->spins || after_pause;
    struct found_address located;
    if (here->poll != NO_PLACE && lookahead_poll(scene, here->poll, &located))
        set_address(access, located.address.value, ORIGIN_LOCK);
}

void isa_derive(struct isa_decoder *decoder, const struct isa_code *code,
                const struct isa_sample *sample, struct isa_access *access) {
    const struct isa *isa = decoder->isa;
    struct scene scene;
    struct state state;
    *access = (struct isa_access){.pc = sample->registers[isa->ip], .reason = REASON_NO_CODE};
    decoder_trim(decoder);
    if (!decoder_locate(decoder, code, access->pc, &scene))
        return;
    access->reason = REASON_UNSUPPORTED;
    if (!state_init(&state, isa, sample))
        return;
    scene.state = &state;
    const struct instruction *next = function_instruction(scene.function, scene.place);
    if (next->repeat && isa->interrupted(next, sample->registers, access)) {
        set_located(isa, access, operand_address(&state, &access->operand, access->pc),
                    ORIGIN_EXACT);
    } else {
        if (!derive_through_fence(&scene, access))
            derive_from_previous(decoder, code, &scene, access);
        mark_spin(&scene, access);
        if (!scene.function->places[scene.place].spins)
            mark_polling(&scene, access);
    }
    find_pattern(&scene, code, access);
}

void isa_classify(struct isa_decoder *decoder, const struct isa_code *code, uint64_t pc,
                  const struct isa_sample *sample, struct isa_access *access) {
    struct scene scene;
    *access = (struct isa_access){.pc = pc, .reason = REASON_NO_CODE};
    decoder_trim(decoder);
    if (!decoder_locate(decoder, code, pc, &scene))
        return;
    set_instruction(&scene, scene.place, access);
    access->reason =
        access->access || !access->access_known ? REASON_NOT_SUPPLIED : REASON_NO_ACCESS;
    access->spin = scene.function->places[scene.place].spins && !(access->access & ACCESS_ATOMIC);
    struct state state;
    if (sample && state_init(&state, decoder->isa, sample))
        scene.state = &state;
    find_pattern(&scene, code, access);
}

void isa_find_neighbours(struct isa_decoder *decoder, struct isa_function code, uint64_t pc,
                         struct isa_neighbours *neighbours) {
    struct scene scene;
    neighbours->count = 0;
    if (decoder_locate_in(decoder, code, pc, &scene) &&
        function_instruction(scene.function, scene.place)->access)
        find_neighbours(&scene, neighbours);
}

void isa_resample(const struct isa *isa, const uint64_t *registers, struct isa_access *access) {
    struct isa_sample sample = {.registers = registers, .thread_pointer = access->thread_pointer};
    struct state state;
    if (!state_init(&state, isa, &sample))
        return;
    struct found_address located = operand_address(&state, &access->operand, access->pc);
    if (bits_complete(located.address))
        set_located(isa, access, located, ORIGIN_RESAMPLED);
}

void isa_fill_motion(const struct isa_access *access, struct event *event) {
    if (!access->has_motion)
        return;
    event_set(event, COLUMN_PATTERN, access->motion.pattern);
    if (access->motion.has_stride)
        event_set(event, COLUMN_STRIDE, access->motion.stride);
    if (access->motion.turns)
        event_set(event, COLUMN_TURNS, access->motion.turns);
}

void isa_fill_event(const struct isa_access *access, struct event *event) {
    isa_fill_motion(access, event);
    event_set(event, COLUMN_PC, access->pc);
    if (access->access_known)
        event_set(event, COLUMN_ACCESS, access->access);
    if (access->size)
        event_set(event, COLUMN_SIZE, access->size);
    if (access->spin)
        event_add_flag(event, FLAG_SPIN);
    if (access->has_address) {
        event_set(event, COLUMN_VADDR, access->address);
        event_set(event, COLUMN_ORIGIN, access->origin);
        event_unset(event, COLUMN_REASON);
    } else {
        event_set(event, COLUMN_REASON, access->reason);
    }
}
