// isa/calls.h for the code of a file. Addresses are the module's own.
#pragma once

#include "isa/calls.h"
#include "program/elf/module.h"

struct isa_call call_before(struct module *module, uint64_t return_address);
uint64_t direct_call_target(struct module *module, uint64_t return_address); // or 0
uint64_t fixed_frame_size(const struct image *image, const struct symbol *function);
