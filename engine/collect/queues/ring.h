// The reading end of one perf ring buffer.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
    int descriptor; // borrowed
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; // a power of two
    uint64_t head, tail;
};

// False, with errno, when the kernel refuses: EPERM for want of lockable memory.
bool ring_map(struct ring *ring, int descriptor, size_t size);
void ring_unmap(struct ring *ring);

// A pass reads the records that were whole when it began.
void ring_begin_pass(struct ring *ring);
// The next record, or NULL. One that wraps round the end is joined in `scratch`, which holds
// 64 KiB.
const struct perf_event_header *ring_next(struct ring *ring, uint64_t *scratch);
// Leaves the record that ring_next has just given for the next pass.
static inline void ring_put_back(struct ring *ring, const struct perf_event_header *header) {
    ring->tail -= header->size;
}
// Gives the room of the records that were read back to the kernel.
void ring_end_pass(struct ring *ring);
