// The kernel's way of writing a set of CPUs, such as "0-3,8", in sysfs and in perf.data.
#pragma once

#include <sched.h>
#include <stdbool.h>

// False for other text. CPUs from CPU_SETSIZE on are left out.
bool cpu_list_parse(const char *text, cpu_set_t *cpus);
