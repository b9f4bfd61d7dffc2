#include "support/made_up_rings.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

void made_up_rings_init(struct rings *rings, size_t cpus, size_t size) {
    *rings = (struct rings){.first = {[RING_CHANGES] = cpus, [RING_DETAILS] = 2 * cpus}};
    for (size_t cpu = 0; cpu < cpus; cpu++)
        ARRAY_PUSH(&rings->cpus, cpu);
    for (size_t index = 0; index < 2 * cpus; index++)
        ARRAY_PUSH(&rings->all,
                   {eventfd(0, 0), NEW(struct perf_event_mmap_page), allocate(size, 1), size});
}

void made_up_rings_deinit(struct rings *rings) {
    ARRAY_EACH(ring, &rings->all) {
        close(ring->descriptor);
        free(ring->control);
        free((void *)ring->data);
    }
    ARRAY_FREE(&rings->all);
    ARRAY_FREE(&rings->cpus);
}

static void copy_in(struct ring *ring, uint64_t position, const uint8_t *bytes, size_t size) {
    size_t offset = position % ring->size, first = min_u64(size, ring->size - offset);
    memcpy((uint8_t *)ring->data + offset, bytes, first);
    memcpy((uint8_t *)ring->data, bytes + first, size - first);
}

bool made_up_ring_write(struct ring *ring, const void *record, size_t size, size_t filled) {
    uint64_t head = ring->control->data_head, quarter = ring->size / 4, last = size - 8;
    if (head + size - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) > ring->size)
        return false;
    copy_in(ring, head, record, filled);
    copy_in(ring, head + last, (const uint8_t *)record + last, 8);
    __atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);
    if (head / quarter != (head + size) / quarter)
        eventfd_write(ring->descriptor, 1);
    return true;
}

struct made_up_fork made_up_fork(uint64_t id, uint32_t parent, uint32_t pid, uint32_t tid,
                                 uint64_t time) {
    return (struct made_up_fork){.header = {PERF_RECORD_FORK, 0, sizeof(struct made_up_fork)},
                                 .pid = pid,
                                 .parent_pid = parent,
                                 .tid = tid,
                                 .parent_tid = parent,
                                 .time = time,
                                 .writer_pid = parent,
                                 .writer_tid = parent,
                                 .writer_time = time,
                                 .id = id};
}
