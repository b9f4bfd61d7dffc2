#include "program/data/pointers.h"

#include "program/code.h"
#include "program/data/locals.h"
#include "program/data/stored_pointers.h"
#include "program/stack/unwind.h"

enum {
    LOCK_CALL_DEPTH = 10, // frames from a wait outwards: the agent's, the library's and a few more
    LOAD_LENGTH = 4,
    X86_FRAME_POINTER = 6, // DWARF's number
    MADE_UP_FRAME = 1 << 20,
};

// Offers the variables at one place in the code for `best`. `pointed` gets the objects that they
// are or point to, whether or not those hold the address.
static void offer_variables(struct space *space, struct code_address place,
                            const struct machine_state *state, const struct data_clues *clues,
                            uint64_t address, struct typed_object *best, holder_list *pointed) {
    add_local_holders(space, place, state, pointed);
    ARRAY_EACH(holder, pointed)
        if (holder->type && holder->is_pointed_to)
            offer_pointer(best, clues, address, holder->type, holder->start);
}

// For a load that has overwritten its pointer, whose value the address then gives back.
static struct typed_object by_base_register(struct space *space, const struct data_clues *clues,
                                            uint64_t pc, uint64_t address) {
    const struct architecture *architecture = space->program->architecture;
    struct typed_object best = {0};
    struct code_address place;
    if (!clues->has_base || !architecture || !find_code_address(space, pc, &place))
        return best;
    const struct locals *list = locals_at(place);
    uint64_t offset = (uint64_t)clues->displacement;
    ARRAY_EACH(pointer, list) {
        unsigned number = expression_register(pointer->location);
        if (pointer->target && number < architecture->register_count &&
            architecture->perf_number[number] == clues->base_register &&
            offset < pointer->target->size)
            keep_outermost(&best, (struct typed_object){pointer->target, address - offset});
    }
    return best;
}

// Whether the instruction before `pc` is x86's `mov distance(%rbp),%reg`, into this register.
static bool follows_load(struct space *space, uint64_t pc, unsigned perf_register,
                         int8_t *distance) {
    static const unsigned dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    const struct architecture *architecture = space->program->architecture;
    struct code code;
    if (!architecture || architecture->elf_machine != EM_X86_64 || !space_code(space, pc, &code) ||
        pc - code.start < LOAD_LENGTH)
        return false;
    const uint8_t *bytes = code.bytes + (pc - code.start) - LOAD_LENGTH;
    *distance = (int8_t)bytes[3];
    return bytes[0] == 0x48 && bytes[1] == 0x8b && (bytes[2] & 0xc7) == 0x45 &&
           architecture->perf_number[dwarf_numbers[bytes[2] >> 3 & 7]] == perf_register;
}

// Unoptimised code keeps its variables in its frame, which a sample's copy of the stack may lack:
// that of a function which calls none lies below the stack pointer. But such code loads a pointer
// anew just before each use, and which one shows in a frame at any made-up address.
static struct typed_object by_last_load(struct space *space, const struct data_clues *clues,
                                        uint64_t pc, uint64_t address) {
    struct code_address place;
    int8_t distance;
    if (!clues->has_base || !find_code_address(space, pc, &place) || !locals_at(place)->count ||
        !follows_load(space, pc, clues->base_register, &distance))
        return (struct typed_object){0};
    struct machine_state state = {0};
    state_set_register(&state, X86_FRAME_POINTER, MADE_UP_FRAME);
    struct frame_bases bases = find_frame_bases(space->program->architecture, place, &state);
    uint64_t offset = (uint64_t)clues->displacement, kept_at;
    ARRAY_EACH(pointer, locals_at(place))
        if (pointer->target && offset < pointer->target->size &&
            expression_result(pointer->location, &state, bases, &kept_at) &&
            kept_at == MADE_UP_FRAME + (uint64_t)distance)
            return (struct typed_object){pointer->target, address - offset};
    return (struct typed_object){0};
}

struct typed_object find_pointed_object(struct space *space, const struct data_clues *clues,
                                        uint64_t pc, uint64_t address) {
    AUTO_ARRAY holder_list holders = {0};
    const struct architecture *architecture = space->program->architecture;
    struct typed_object best = {0};
    struct machine_state state;
    struct code_address place;
    if (machine_state_init(&state, architecture, &clues->user) &&
        find_code_address(space, state.registers[architecture->pc], &place))
        offer_variables(space, place, &state, clues, address, &best, &holders);
    if (!best.type)
        best = by_last_load(space, clues, pc, address);
    struct typed_object other = by_base_register(space, clues, pc, address);
    if (other.type)
        keep_outermost(&best, other);
    if ((!best.type || !best.type->members.count) && find_code_address(space, pc, &place))
        offer_stored_pointers(space, &holders, clues, pc, address, &best);
    return best;
}

// Unlike pthread_mutex_t, or a base class of std::mutex.
static bool is_programs_own(const struct type *type) {
    return type && type_has_fields(type) && !(type->traits & TYPE_INTERNAL);
}

struct typed_object find_object_with_lock(struct space *space, const struct data_clues *clues,
                                          uint64_t address) {
    const struct architecture *architecture = space->program->architecture;
    struct typed_object best = {0};
    struct machine_state state;
    if (!machine_state_init(&state, architecture, &clues->user))
        return best;
    for (unsigned depth = 0; depth < LOCK_CALL_DEPTH; depth++) {
        uint64_t pc = state.registers[architecture->pc] - (depth > 0);
        AUTO_ARRAY holder_list holders = {0};
        struct code_address place;
        if (find_code_address(space, pc, &place)) {
            offer_variables(space, place, &state, clues, address, &best, &holders);
            if (!is_programs_own(best.type))
                offer_stored_pointers(space, &holders, clues, pc, address, &best);
        }
        if (is_programs_own(best.type) || !unwind_to_caller(space, pc, &state))
            break;
    }
    return is_programs_own(best.type) ? best : (struct typed_object){0};
}
