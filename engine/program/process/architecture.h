// What unwinding and variable locations need to know of a processor.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_LIMIT = 33 // DWARF numbers below this are followed
};

struct architecture {
    const char *name; // as uname -m gives it
    unsigned elf_machine;
    unsigned register_count;
    uint8_t perf_number[REGISTER_LIMIT];         // by DWARF number
    unsigned pc, sp, fp, first_argument, result; // DWARF numbers
    uint64_t preserved;                          // a bit for each register that a call keeps
    unsigned return_register; // the link register, or `pc` where a call pushes it
    uint64_t code_mask;       // clears a return address's authentication bits
    unsigned red_zone;        // bytes below the stack pointer that a function may use
};

// By the name that uname -m gives, or NULL for this machine's. NULL for any other processor.
const struct architecture *architecture_named(const char *name);

static inline bool has_link_register(const struct architecture *architecture) {
    return architecture->return_register != architecture->pc;
}
