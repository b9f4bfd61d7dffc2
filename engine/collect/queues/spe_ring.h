// The reading end of an Arm SPE event: a ring of records, which say what thread ran and where its
// packets lie, and the AUX area that holds the packets.
#pragma once

#include "base/array.h"
#include "collect/queues/ring.h"
#include "perf/spe.h"

struct stint { // a thread's, on the ring's CPU
    uint64_t began;
    uint32_t pid, tid;
};

struct spe_ring { // set the first two, and zero the rest
    struct processor processor;
    struct perf_layout trailer; // with the id, the thread, the time and the CPU
    struct ring ring;
    const uint8_t *packets;
    size_t packets_size; // a power of two
    ARRAY(struct stint) stints;
    uint64_t lost; // times that records or packets did not fit, since the owner last zeroed it
};

// One moment by both clocks. SPE stamps operations in ticks of the generic timer.
struct tick_clock {
    uint64_t ticks, time, ticks_per_second;
};

struct tick_clock tick_clock_now(void); // zeroed but on AArch64

// False, with errno, when the kernel refuses.
bool spe_ring_map(struct spe_ring *ring, int descriptor);
void spe_ring_unmap(struct spe_ring *ring);

// The sample has its event's id, its thread, its CPU and its monotonic time.
typedef void spe_sample_handler(void *context, const struct spe_sample *sample);
void spe_ring_read(struct spe_ring *ring, struct tick_clock clock, spe_sample_handler *handle,
                   void *context);
