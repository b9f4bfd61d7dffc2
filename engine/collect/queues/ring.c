#include "collect/queues/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int descriptor, size_t size) {
    size_t page = (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (struct ring){
        .descriptor = descriptor, .control = (void *)memory, .data = memory + page, .size = size};
    return true;
}

void ring_unmap(struct ring *ring) {
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

void ring_begin_pass(struct ring *ring) {
    // Acquire: the records before the head are read only after the head itself.
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_end_pass(struct ring *ring) {
    // Release: the reads of the records are done before the kernel may overwrite them.
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

const struct perf_event_header *ring_next(struct ring *ring, uint64_t *scratch) {
    if (ring->tail == ring->head)
        return NULL;
    size_t offset = ring->tail & (ring->size - 1), before_end = ring->size - offset;
    const struct perf_event_header *header = (const void *)(ring->data + offset);
    size_t size = header->size;
    if (size < sizeof *header || size % 8 || size > ring->head - ring->tail) {
        ring->tail = ring->head; // no record boundary before the head can be trusted
        return NULL;
    }
    ring->tail += size;
    if (size <= before_end)
        return header;
    memcpy(scratch, header, before_end);
    memcpy((uint8_t *)scratch + before_end, ring->data, size - before_end);
    return (const void *)scratch;
}
