// How much more memory this process can take before it is refused or killed.
#pragma once

#include <stdint.h>

// The least of what the machine has available, what its cgroups allow, and its resource limits.
// `root` is put before /proc and /sys: "" outside tests.
uint64_t free_memory(const char *root);
