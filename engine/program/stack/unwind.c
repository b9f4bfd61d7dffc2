#include "program/stack/unwind.h"

#include "program/stack/frame_rules.h"

#include <elf.h>

enum {
    WORD = 8,
    // In an AArch64 signal frame, after the siginfo, the ucontext's head and the fault address.
    AARCH64_SIGNAL_REGISTERS = 128 + 176 + 8,
};

static enum step step_by_rule(const struct architecture *architecture,
                              const struct frame_rule *rule, struct machine_state *state) {
    struct frame_bases bases = {0};
    if (rule->is_outermost)
        return STEP_OUTERMOST;
    if (!expression_result(rule->call_frame, state, bases, &bases.call_frame))
        return STEP_FAILED;
    struct machine_state caller = *state;
    caller.known &= architecture->preserved;
    uint64_t value;
    if (has_link_register(architecture) && state_register(state, rule->return_register, &value))
        state_set_register(&caller, rule->return_register, value);
    state_set_register(&caller, architecture->sp, bases.call_frame);
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++) {
        uint64_t slot;
        if (expression_contents(saved->location, state, bases, &value))
            state_set_register(&caller, saved->number, value);
        // An epilogue's rules still name the slots that it has popped into their registers.
        else if (!expression_result(saved->location, state, bases, &slot) ||
                 slot >= state->stack_start)
            caller.known &= ~(UINT64_C(1) << saved->number);
    }
    if (!state_register(&caller, rule->return_register, &value))
        return STEP_FAILED;
    if (has_link_register(architecture) && !rule->is_signal)
        caller.known &= ~(UINT64_C(1) << rule->return_register);
    state_set_register(&caller, architecture->pc, value & architecture->code_mask);
    *state = caller;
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
    const struct frame_rule *rule =
        mapping->module
            ? module_frame_rule(mapping->module, architecture, address - mapping_bias(mapping))
            : NULL;
    bool has_sp = state->known >> architecture->sp & 1;
    if ((!rule || rule->is_signal) && has_sp &&
        is_aarch64_signal_return(architecture, mapping, state->registers[architecture->pc]))
        return step_over_aarch64_signal(architecture, state);
    if (rule && (has_sp || rule->is_outermost))
        return step_by_rule(architecture, rule, state);
    return ASK_RUNTIMES(space_runtimes(space), step, space, mapping, address, state)
               ?: step_by_frame_pointer(architecture, state);
}

void unwind(struct space *space, const struct machine_state *sampled, bool starts_at_return,
            struct unwound *result) {
    const struct architecture *architecture = space->program->architecture;
    struct machine_state state = *sampled;
    enum step last = starts_at_return ? STEP_CALLED : STEP_INTERRUPTED;
    result->count = 0;
    result->stack_top = state.stack_start;
    while (result->count < STACK_DEPTH_LIMIT && (last == STEP_CALLED || last == STEP_INTERRUPTED)) {
        uint64_t pc = state.registers[architecture->pc], sp = state.registers[architecture->sp];
        uint64_t address = pc - (last == STEP_CALLED);
        const struct mapping *mapping = pc ? space_find_code(space, address) : NULL;
        if (mapping || !result->count)
            result->addresses[result->count++] = address;
        if (!mapping) {
            last = pc ? STEP_FAILED : STEP_OUTERMOST;
            break;
        }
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
