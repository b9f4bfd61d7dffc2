// How long a timer's interrupt holds a thread up on this machine: 1 us on some, and over 20 in a
// nested virtual machine.
#pragma once

#include <stdint.h>

// In ns, measured on the calling thread in about 2 ms. A usual figure where it cannot be.
uint64_t measure_interrupt_cost(void);
