// Names for code that a process generates, from the /tmp/perf-PID.map or the jitdump that its
// runtime writes.
#pragma once

#include "program/process/space.h"

const struct symbol *jit_find(struct space *space, uint64_t address); // valid until the next call
uint64_t jit_instruction(struct space *space, uint64_t address);      // in TABLE_INSTRUCTIONS
// Names the instructions that the map file has come to cover since they were sampled. A Java
// virtual machine writes it only on request or at its exit.
void jit_name_late(struct space *space);
