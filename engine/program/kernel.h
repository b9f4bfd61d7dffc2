// Names kernel code from /proc/kallsyms, when the running kernel is the one that was recorded.
#pragma once

#include "program/tracker.h"

struct kernel *kernel_create(struct program *program);
void kernel_destroy(struct kernel *kernel);

void kernel_map(struct kernel *kernel, const struct mapping_report *report);
uint64_t kernel_instruction(struct kernel *kernel, uint64_t address); // in TABLE_INSTRUCTIONS
