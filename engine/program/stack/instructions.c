#include "program/stack/instructions.h"

#include "program/elf/frames.h"
#include "program/stack/jit.h"

// One function for all of them, since such addresses have nothing to be an offset from.
static uint64_t unmapped_instruction(struct catalog *catalog, uint64_t address) {
    struct module_row module = {
        .path = "[unknown]", .hint = "the recording has no executable mapping for these addresses"};
    struct instruction_row row = {.module = catalog_intern_module(catalog, &module),
                                  .address = address};
    row.frame = plain_frame(catalog, row.module, module.path, 0);
    return catalog_intern_instruction(catalog, &row);
}

uint64_t space_instruction(struct space *space, const struct mapping *mapping, uint64_t address) {
    if (!mapping)
        return unmapped_instruction(space->program->catalog, address);
    if (mapping_is_generated(mapping))
        return ASK_RUNTIMES(space_runtimes(space), name_generated, space, address)
                   ?: jit_instruction(space, address);
    return module_instruction(mapping->module, address - mapping_bias(mapping));
}
