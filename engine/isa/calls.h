// What machine code says of calls and frames, for when the unwinding tables are not enough.
#pragma once

#include "isa/isa.h"

enum {
    ISA_LONGEST_CALL = 8
};

struct isa_call {
    bool is_call, is_direct;
    int64_t distance; // of a direct one's target, from the return address
};

// What the bytes before a return address can be. A direct call is preferred.
struct isa_call isa_call_before(struct isa_decoder *decoder, const uint8_t bytes[ISA_LONGEST_CALL]);
// From the stack pointer in a function's body to the one before it was called. 0 when that varies,
// as with alloca, or cannot be told.
uint64_t isa_fixed_frame_size(const struct isa *isa, const uint8_t *bytes, size_t size);
