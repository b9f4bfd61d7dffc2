// The thread as a sample saw it: its slots, and the part of its stack that was copied.
#pragma once

#include "isa/bits.h"

struct state {
    struct bits slots[SLOT_HERE];
    const struct isa_sample *sample;
    uint64_t private_start, private_end; // the top of the stack, which other threads leave alone
};

// False in a state that the lifted instructions do not model. It borrows the sample.
bool state_init(struct state *state, const struct isa *isa, const struct isa_sample *sample);
bool state_is_private(const struct state *state, struct bits address, unsigned size);
// The low bits that 1 to 8 bytes of the stack's copy hold; none outside it.
struct bits state_read_stack(const struct state *state, uint64_t address, unsigned size);

// Whether an access at an address that may not be known can touch the given bytes.
static inline bool may_overlap(struct bits address, unsigned size, uint64_t start,
                               unsigned length) {
    return !bits_complete(address) || start - address.value < size ||
           address.value - start < length;
}
