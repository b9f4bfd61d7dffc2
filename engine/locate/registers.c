#include "locate/registers.h"

#include "base/memory.h"

static unsigned x86_64_from_dwarf(unsigned number) {
    static const unsigned char perf_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7};
    return number < sizeof perf_numbers ? perf_numbers[number] : number + 8; // r8 is perf's 16
}

static unsigned aarch64_from_dwarf(unsigned number) {
    return number;
}

static const struct register_names all_names[] = {
    {"x86_64", {5, 4, 3}, .stack_pointer = 7, .program_counter = 8, x86_64_from_dwarf},
    {"aarch64", {0, 1, 2}, .stack_pointer = 31, .program_counter = 32, aarch64_from_dwarf},
};

const struct register_names *register_names_of(const struct isa *isa) {
    for (size_t index = 0; index < COUNT_OF(all_names); index++)
        if (isa_named(all_names[index].architecture) == isa)
            return &all_names[index];
    return NULL;
}
