// Names an address of code in a process, whether a file or a compiler at run time put it there.
#pragma once

#include "program/process/space.h"

// An id in TABLE_INSTRUCTIONS. `mapping` holds the address, or is NULL.
uint64_t space_instruction(struct space *space, const struct mapping *mapping, uint64_t address);
