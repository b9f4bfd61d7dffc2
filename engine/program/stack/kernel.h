// Names kernel code from /proc/kallsyms, when the running kernel is the one that was recorded.
#pragma once

#include "program/process/space.h"

void kernel_map(struct program *program, const struct mapping_report *report);
uint64_t kernel_instruction(struct program *program, uint64_t address); // in TABLE_INSTRUCTIONS
