// Names an instruction of a file: its function, line and the calls that were inlined round it.
#pragma once

#include "program/elf/module.h"

// An id in TABLE_INSTRUCTIONS, for the module's own address.
uint64_t module_instruction(struct module *module, uint64_t address);

// A frame with no line, in a function that is named module+0xOFFSET when `name` is NULL.
uint64_t plain_frame(struct catalog *catalog, uint64_t module, const char *name, uint64_t offset);
