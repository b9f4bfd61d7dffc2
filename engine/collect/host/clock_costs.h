// What the sampling clock costs on this machine. Both are in ns, measured on the calling thread in
// about 2 ms.
#pragma once

#include <stdint.h>

// How long a timer's interrupt holds a thread up: 1 us on some machines, and over 20 in a nested
// virtual one. A usual figure where it cannot be measured.
uint64_t measure_interrupt_cost(void);
// To set a thread's own timer as it gets a CPU, and to cancel it as it leaves.
uint64_t measure_timer_cost(void);
