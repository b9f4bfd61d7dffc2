// A thread's registers, by DWARF number, and its copied stack; and DWARF expressions over them.
#pragma once

#include "program/process/architecture.h"
#include "program/stack/user_state.h"

#include <elfutils/libdw.h>
#include <string.h>

struct machine_state {
    uint64_t registers[REGISTER_LIMIT];
    uint64_t known; // a bit for each
    const uint8_t *stack;
    uint64_t stack_start;
    size_t stack_size;
};

// False without a program counter and a stack pointer. `architecture` may be NULL.
bool machine_state_init(struct machine_state *state, const struct architecture *architecture,
                        const struct user_state *user);

static inline bool state_register(const struct machine_state *state, uint64_t number,
                                  uint64_t *value) {
    if (number >= REGISTER_LIMIT || !(state->known >> number & 1))
        return false;
    *value = state->registers[number];
    return true;
}

static inline void state_set_register(struct machine_state *state, unsigned number,
                                      uint64_t value) {
    state->registers[number] = value;
    state->known |= UINT64_C(1) << number;
}

static inline bool state_read_word(const struct machine_state *state, uint64_t address,
                                   uint64_t *word) {
    uint64_t offset = address - state->stack_start;
    if (state->stack_size < sizeof *word || offset > state->stack_size - sizeof *word)
        return false;
    memcpy(word, state->stack + offset, sizeof *word);
    return true;
}

struct expression {
    const Dwarf_Op *ops;
    size_t count;
};

struct frame_bases { // 0 where unknown
    uint64_t call_frame, function;
};

// The number that an expression computes. False for what needs more than the state has.
bool expression_result(struct expression expression, const struct machine_state *state,
                       struct frame_bases bases, uint64_t *result);
// The word at the location that an expression describes: in a register, in memory, or computed.
bool expression_contents(struct expression expression, const struct machine_state *state,
                         struct frame_bases bases, uint64_t *word);
// The register that is the whole location, or REGISTER_LIMIT.
unsigned expression_register(struct expression expression);
