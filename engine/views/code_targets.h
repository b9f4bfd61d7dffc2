// Names what a disassembled instruction calls, jumps to, or reads at a fixed address.
#pragma once

#include "program/elf/slots.h"
#include "program/elf/symbols.h"
#include "store/catalog.h"

struct code_targets { // for the code of one function
    const struct catalog *catalog;
    const struct instruction_row *code;
    struct image *image; // NULL when the file is gone or has changed
    struct symbols symbols;
    struct slots slots;
};

void code_targets_init(struct code_targets *targets, const struct catalog *catalog,
                       const struct instruction_row *code);
void code_targets_deinit(struct code_targets *targets);

// The fixed address in an instruction's text, or 0.
uint64_t printed_address(const char *instruction);

// `worker`, `malloc@plt`, `free@got` or `slots+0x40`, printable and for the caller to free. NULL
// where the address is 0, or has no name, or lies in the function itself.
char *code_target_name(const struct code_targets *targets, uint64_t address);
