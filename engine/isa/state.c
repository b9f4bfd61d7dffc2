#include "isa/state.h"

#include "base/array.h"

#include <string.h>

bool state_init(struct state *state, const struct isa *isa, const struct isa_sample *sample) {
    uint64_t sp = sample->registers[isa->sp];
    *state = (struct state){.sample = sample, .private_start = sp - isa->red_zone};
    state->private_end =
        sample->stack ? max_u64(sp, sample->stack_address + sample->stack_size) : sp;
    for (unsigned slot = 0; slot < ISA_REGISTERS; slot++)
        if (isa->register_mask >> slot & 1)
            state->slots[slot] = bits_of(sample->registers[slot]);
    if (sample->thread_pointer)
        state->slots[SLOT_THREAD] = bits_of(sample->thread_pointer);
    return !isa->read_flags || isa->read_flags(sample->registers, state->slots);
}

bool state_is_private(const struct state *state, struct bits address, unsigned size) {
    return bits_complete(address) && address.value >= state->private_start &&
           address.value < state->private_end && size <= state->private_end - address.value;
}

struct bits state_read_stack(const struct state *state, uint64_t address, unsigned size) {
    const struct isa_sample *sample = state->sample;
    uint64_t offset = address - sample->stack_address, value = 0;
    if (!sample->stack || offset >= sample->stack_size || size > sample->stack_size - offset)
        return NO_BITS;
    memcpy(&value, sample->stack + offset, size);
    return bits_low(bits_of(value), size * 8);
}
