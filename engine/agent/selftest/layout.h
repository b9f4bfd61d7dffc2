// Where the workload of `mobj doctor --selftest` keeps its data, and what its threads do.
#pragma once

#define SELFTEST_PROGRAM "mobj-selftest"

// The second and third threads add atomically to the first and second word here.
#define SELFTEST_COUNTERS 0x3000000000 // free even in an address space of 39 bits
// The fourth then follows pointers, one at the start of each node.
#define SELFTEST_NODES 0x3000200000
#define SELFTEST_NODES_END 0x3008200000
#define SELFTEST_NODE_BYTES 256
