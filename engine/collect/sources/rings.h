// The rings of a recording. Each CPU has one for each use, so that a flood of one kind of record
// cannot push another out.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "collect/queues/spe_ring.h"

enum ring_use {
    RING_SAMPLES,
    RING_CHANGES, // to processes and mappings
    RING_DETAILS, // samples that come in bursts, and whose loss takes no time from the profile
    RING_USE_COUNT
};

struct rings {
    number_list cpus;
    ARRAY(struct ring) all;     // by use, and then by the CPU's place in `cpus`
    ARRAY(struct spe_ring) spe; // by the CPU's place, if there are any; a CPU may have none mapped
    size_t first[RING_USE_COUNT];
    size_t wanted_size;   // for samples, which a limit on locked memory may have cut
    uint32_t stack_bytes; // that a sample may copy, so that a ring holds enough of them
};

// `rings` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *rings_init(struct rings *rings, uint64_t rate, bool with_details);
void rings_deinit(struct rings *rings);

static inline struct ring *rings_of_use(const struct rings *rings, enum ring_use use) {
    return rings->all.items + rings->first[use];
}

static inline size_t rings_size(const struct rings *rings) {
    return rings_of_use(rings, RING_SAMPLES)->size;
}

// Whether more lockable memory would give samples more stack.
bool rings_are_cramped(const struct rings *rings);

#define LOCKED_MEMORY_REMEDY "raise `ulimit -l`, or kernel.perf_event_mlock_kb with sysctl"
#define DESCRIPTOR_REMEDY "raise the hard limit with `ulimit -Hn` as root, or in limits.conf"
