// Names an instruction: its module, function, line and the calls that were inlined round it.
#pragma once

#include "program/tracker.h"

// All give an id in TABLE_INSTRUCTIONS. The first takes the module's own address.
uint64_t module_instruction(struct module *module, uint64_t address);
// `mapping` holds the address, or is NULL.
uint64_t space_instruction(struct space *space, const struct mapping *mapping, uint64_t address);

// A frame with no line, in a function that is named module+0xOFFSET when `name` is NULL.
uint64_t plain_frame(struct catalog *catalog, uint64_t module, const char *name, uint64_t offset);
