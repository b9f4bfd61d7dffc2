// Rings that a test writes to in the kernel's place.
#pragma once

#include "collect/sources/rings.h"

void made_up_rings_init(struct rings *rings, size_t cpus, size_t size);
void made_up_rings_deinit(struct rings *rings);

// Writes a record of `size` bytes, of which the first `filled` and the last word are copied. False
// when the ring has no room. It wakes the reader as the kernel does.
bool made_up_ring_write(struct ring *ring, const void *record, size_t size, size_t filled);

struct made_up_fork { // with the trailer of source_base
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
    uint32_t writer_pid, writer_tid;
    uint64_t writer_time, cpu, id;
};

struct made_up_fork made_up_fork(uint64_t id, uint32_t parent, uint32_t pid, uint32_t tid,
                                 uint64_t time);
