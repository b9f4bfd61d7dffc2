// Names what a disassembled instruction calls, jumps to, or reads at a fixed address.
#pragma once

#include "program/elf/symbols.h"
#include "store/catalog.h"

struct code_targets { // for the code of one function
    const struct catalog *catalog;
    const struct instruction_row *code;
    struct image *image; // NULL when the file is gone or has changed
    struct symbols symbols;
};

void code_targets_init(struct code_targets *targets, const struct catalog *catalog,
                       const struct instruction_row *code);
void code_targets_deinit(struct code_targets *targets);

// `worker`, `malloc@plt` or `slots+0x40`, printable and for the caller to free. NULL where the
// instruction has no such address, or it has no name, or it lies in the function itself.
char *code_target_name(const struct code_targets *targets, const char *instruction);
