// What an experiment keeps of the machine that it was recorded on.
#pragma once

#include "base/array.h"
#include "store/catalog.h"

// Adds the CPUs, the caches, and the facts that name the host, kernel and processor.
void machine_describe(struct catalog *catalog);
bool machine_is_virtual(void);
// The ns that all CPUs have been idle since the boot, or 0.
uint64_t machine_idle_time(void);
// Appends the numbers of the CPUs that are online.
void machine_online_cpus(number_list *cpus);
