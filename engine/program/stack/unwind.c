#include "program/stack/unwind.h"

#include "program/stack/frame_rules.h"
#include "program/stack/lost_frame.h"

#include <elf.h>

enum {
    WORD = 8,
    // In an AArch64 signal frame, after the siginfo, the ucontext's head and the fault address.
    AARCH64_SIGNAL_REGISTERS = 128 + 176 + 8,
};

// Forgets what a call does not keep.
static void leave_frame(const struct architecture *architecture, const struct frame_rule *rule,
                        uint64_t call_frame, struct machine_state *state) {
    state->known &= architecture->preserved | (uint64_t)has_link_register(architecture)
                                                  << rule->return_register;
    state_set_register(state, architecture->sp, call_frame);
}

// An epilogue's rules still name the slots that it has popped into their registers.
static void restore(struct machine_state *state, unsigned number, uint64_t slot) {
    uint64_t value;
    if (state_read_word(state, slot, &value))
        state_set_register(state, number, value);
    else if (slot >= state->stack_start)
        state->known &= ~(UINT64_C(1) << number);
}

static bool follow_plain_rule(const struct architecture *architecture,
                              const struct frame_rule *rule, struct machine_state *state) {
    const struct plain_rule *plain = &rule->plain;
    uint64_t call_frame;
    if (!state_register(state, plain->frame_register, &call_frame))
        return false;
    call_frame += (uint64_t)plain->frame_offset;
    leave_frame(architecture, rule, call_frame, state);
    for (size_t i = 0; i < plain->slot_count; i++)
        restore(state, plain->slots[i].number, call_frame + (uint64_t)plain->slots[i].offset);
    return true;
}

static bool follow_expressions(const struct architecture *architecture,
                               const struct frame_rule *rule, struct machine_state *state) {
    struct frame_bases bases = {0};
    const struct machine_state callee = *state;
    if (!expression_result(rule->call_frame, &callee, bases, &bases.call_frame))
        return false;
    leave_frame(architecture, rule, bases.call_frame, state);
    EACH(saved, rule->saved, rule->saved_count) {
        uint64_t value;
        if (expression_contents(saved->location, &callee, bases, &value))
            state_set_register(state, saved->number, value);
        else if (expression_result(saved->location, &callee, bases, &value))
            restore(state, saved->number, value);
        else
            state->known &= ~(UINT64_C(1) << saved->number);
    }
    return true;
}

static enum step step_by_rule(const struct architecture *architecture,
                              const struct frame_rule *rule, struct machine_state *state) {
    if (rule->is_outermost)
        return STEP_OUTERMOST;
    uint64_t return_address;
    if (!(rule->is_plain ? follow_plain_rule(architecture, rule, state)
                         : follow_expressions(architecture, rule, state)) ||
        !state_register(state, rule->return_register, &return_address))
        return STEP_FAILED;
    if (has_link_register(architecture) && !rule->is_signal)
        state->known &= ~(UINT64_C(1) << rule->return_register);
    state_set_register(state, architecture->pc, return_address & architecture->code_mask);
    return rule->is_signal ? STEP_INTERRUPTED : STEP_CALLED;
}

static enum step step_by_frame_pointer(const struct architecture *architecture,
                                       struct machine_state *state) {
    uint64_t frame, outer_frame, return_address;
    if (!state_register(state, architecture->fp, &frame) || frame % WORD ||
        frame < state->registers[architecture->sp] ||
        !state_read_word(state, frame, &outer_frame) ||
        !state_read_word(state, frame + WORD, &return_address) || !return_address)
        return STEP_FAILED;
    state->known = 0;
    state_set_register(state, architecture->fp, outer_frame);
    state_set_register(state, architecture->sp, frame + 2 * WORD);
    // An AArch64 frame record may lie anywhere in its frame, so that is only a lower bound.
    if (has_link_register(architecture))
        state->known &= ~(UINT64_C(1) << architecture->sp);
    state_set_register(state, architecture->pc, return_address & architecture->code_mask);
    return STEP_CALLED;
}

// On AArch64, the return from a signal has no usable rules: mov x8, #139; svc #0.
static bool is_aarch64_signal_return(const struct architecture *architecture,
                                     const struct mapping *mapping, uint64_t pc) {
    uint64_t code;
    return architecture->elf_machine == EM_AARCH64 && mapping->module &&
           module_image(mapping->module) &&
           image_read(mapping->module->image, pc - mapping_bias(mapping), &code, sizeof code) &&
           code == 0xd4000001d2801168;
}

static enum step step_over_aarch64_signal(const struct architecture *architecture,
                                          struct machine_state *state) {
    uint64_t saved = state->registers[architecture->sp] + AARCH64_SIGNAL_REGISTERS, value;
    for (unsigned number = 0; number < architecture->register_count; number++) {
        if (!state_read_word(state, saved + number * WORD, &value))
            return STEP_FAILED;
        state_set_register(state, number, value);
    }
    return STEP_INTERRUPTED;
}

static enum step step(struct space *space, const struct mapping *mapping, uint64_t address,
                      struct machine_state *state) {
    const struct architecture *architecture = space->program->architecture;
    enum step told = ASK_RUNTIMES(space_runtimes(space), step, space, mapping, address, state);
    if (told)
        return told;
    const struct frame_rule *rule =
        mapping->module
            ? module_frame_rule(mapping->module, architecture, address - mapping_bias(mapping))
            : NULL;
    bool has_sp = state->known >> architecture->sp & 1;
    if ((!rule || rule->is_signal) && has_sp &&
        is_aarch64_signal_return(architecture, mapping, state->registers[architecture->pc]))
        return step_over_aarch64_signal(architecture, state);
    if (rule && rule->is_plain && has_sp && !(state->known >> rule->plain.frame_register & 1) &&
        !rule->is_outermost && !recover_frame_register(space, mapping, address, rule, state))
        return STEP_FAILED;
    if (rule && (has_sp || rule->is_outermost))
        return step_by_rule(architecture, rule, state);
    return step_by_frame_pointer(architecture, state);
}

void unwind(struct space *space, const struct machine_state *sampled, bool starts_at_return,
            struct unwound *result) {
    const struct architecture *architecture = space->program->architecture;
    struct machine_state state = *sampled;
    enum step last = starts_at_return ? STEP_CALLED : STEP_INTERRUPTED;
    result->count = result->told_count = 0;
    result->stack_top = state.stack_start;
    while (result->count < STACK_DEPTH_LIMIT && (last == STEP_CALLED || last == STEP_INTERRUPTED)) {
        uint64_t pc = state.registers[architecture->pc], sp = state.registers[architecture->sp];
        uint64_t address = pc - (last == STEP_CALLED);
        const struct mapping *mapping = pc ? space_find_code(space, address) : NULL;
        result->tops[result->count] = sp;
        if (mapping || !result->count)
            result->addresses[result->count++] = address;
        if (!mapping) {
            last = pc ? STEP_FAILED : STEP_OUTERMOST;
            break;
        }
        result->told[result->told_count++] =
            mapping_is_generated(mapping)
                ? ASK_RUNTIMES(space_runtimes(space), name_frame, space, address, &state)
                : 0;
        if (sp - state.stack_start <= state.stack_size)
            result->stack_top = max_u64(result->stack_top, sp);
        last = step(space, mapping, address, &state);
        uint64_t outer_sp = state.registers[architecture->sp];
        bool went_out =
            outer_sp > sp || (outer_sp == sp && state.registers[architecture->pc] != pc);
        if (last == STEP_CALLED && !went_out)
            last = STEP_FAILED;
    }
    result->is_complete = last == STEP_OUTERMOST;
}

bool unwind_to_caller(struct space *space, uint64_t address, struct machine_state *state) {
    const struct mapping *mapping = space_find_code(space, address);
    return mapping && step(space, mapping, address, state) == STEP_CALLED;
}
