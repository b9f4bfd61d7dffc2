// The machine code round an address, for an instruction decoder.
#pragma once

#include "program/program.h"

struct code {
    const uint8_t *bytes; // from `start` to `end`; valid until the next call into program/
    uint64_t start, end;  // the function or unwind range, as addresses in the space
    uint64_t link_start;  // `start` as the file has it, before it was loaded
    // Equal for equal code in any address space, and new when a JIT rewrites it: a key for caches,
    // whose contents must then be relative to `start`.
    uint64_t identity;
    // False when no function's bounds are known. The range is then some bytes round the address,
    // and `start` need not be the start of an instruction.
    bool is_function;
};

// False when the address holds no code that can be read and trusted.
bool space_code(struct space *space, uint64_t address, struct code *code);
// Reads what a mapped file holds for an address, such as a jump table. False for other memory.
bool space_read_constant(struct space *space, uint64_t address, void *bytes, size_t size);
