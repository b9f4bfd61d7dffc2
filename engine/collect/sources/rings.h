// The rings of a recording: for each CPU, one for samples and the records round them, and perhaps
// one for samples of context switches, so that a storm of those cannot push anything else out.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "collect/queues/ring.h"

struct rings {
    number_list cpus;
    ARRAY(struct ring) all; // by the CPU's place in `cpus`; then again, for switch samples
    size_t wanted_size;     // of the first kind, which a limit on locked memory may have cut
};

// `rings` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *rings_init(struct rings *rings, bool for_switch_samples);
void rings_deinit(struct rings *rings);

static inline size_t rings_size(const struct rings *rings) {
    return rings->all.items[0].size;
}

// How much of the stack a sample may copy, so that a ring holds enough of them.
uint32_t rings_stack_bytes(const struct rings *rings);

// Whether more lockable memory would give samples more stack.
bool rings_are_cramped(const struct rings *rings);

#define LOCKED_MEMORY_REMEDY "raise `ulimit -l`, or kernel.perf_event_mlock_kb with sysctl"
#define DESCRIPTOR_REMEDY "raise the hard limit with `ulimit -Hn` as root, or in limits.conf"
