// What a file's machine code says of calls and frames, where the unwinding tables are not enough.
// Addresses are the module's own.
#pragma once

#include "program/elf/symbols.h"

// The target of the direct call that returns to an address, or 0.
uint64_t direct_call_target(const struct image *image, uint64_t return_address);
// Whether the bytes before an address can be a call of any kind.
bool follows_call(const struct image *image, uint64_t return_address);
// From the stack pointer in a function's body to just above its return address, on x86-64. 0 when
// that varies, as with alloca, or cannot be told.
uint64_t fixed_frame_size(const struct image *image, const struct symbol *function);
