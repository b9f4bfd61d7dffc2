// perf's numbers for the registers that are read by name, on the machine that was recorded.
#pragma once

#include "isa/isa.h"

struct register_names {
    const char *architecture;
    unsigned arguments[3]; // of a system call
    unsigned stack_pointer, program_counter;
    unsigned (*from_dwarf)(unsigned number);
};

// NULL for an architecture that has no decoder.
const struct register_names *register_names_of(const struct isa *isa);
