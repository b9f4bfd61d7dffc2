// Holds a command to some of the CPUs.
#pragma once

#include <sched.h>
#include <stddef.h>

size_t usable_cpu_count(void);
// The first `count` of the CPUs that mobj may use: a core each while there are cores, since two
// threads of one core slow each other for reasons that are not the program's.
cpu_set_t choose_cpus(size_t count);
// For a child before its exec. Its own calls to move threads then succeed and do nothing.
void confine_to(const cpu_set_t *cpus);
