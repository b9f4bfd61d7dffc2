#include "collect/queues/spe_ring.h"

#include "base/clock.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    RECORDS_BYTES = 128 << 10,
    PACKETS_BYTES = 128 << 10,
    MOST_STINTS = 1 << 16,
};

#define LONGEST_DELAY (10 * SECOND) // from an operation to the record of its packets

struct tick_clock tick_clock_now(void) {
    struct tick_clock clock = {0};
#ifdef __aarch64__
    __asm__ volatile("isb; mrs %0, cntvct_el0; mrs %1, cntfrq_el0"
                     : "=r"(clock.ticks), "=r"(clock.ticks_per_second));
    clock.time = monotonic_now();
#endif
    return clock;
}

bool spe_ring_map(struct spe_ring *ring, int descriptor) {
    if (!ring_map(&ring->ring, descriptor, RECORDS_BYTES))
        return false;
    struct perf_event_mmap_page *control = ring->ring.control;
    control->aux_offset = (uint64_t)getpagesize() + RECORDS_BYTES;
    control->aux_size = ring->packets_size = PACKETS_BYTES;
    // Mapped writable, it is not overwritten before it has been read.
    void *packets = mmap(NULL, PACKETS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                         (off_t)control->aux_offset);
    ring->packets = packets == MAP_FAILED ? NULL : packets;
    return ring->packets;
}

void spe_ring_unmap(struct spe_ring *ring) {
    if (ring->packets)
        munmap((void *)TAKE(ring->packets), ring->packets_size);
    ring_unmap(&ring->ring);
    ARRAY_FREE(&ring->stints);
}

struct reading {
    struct spe_ring *ring;
    struct tick_clock clock;
    spe_sample_handler *handle;
    void *context;
    size_t stint; // how many began before the last sample
};

// A stamp that makes no sense gives way to the time of the record.
static uint64_t time_of(struct tick_clock clock, uint64_t ticks, uint64_t latest) {
    if (!clock.ticks_per_second || !ticks)
        return latest;
    double ago = (double)(int64_t)(clock.ticks - ticks) * SECOND / (double)clock.ticks_per_second;
    double time = (double)clock.time - ago;
    return time < (double)latest && time > (double)time_since(LONGEST_DELAY, latest)
               ? (uint64_t)time
               : latest;
}

// The kernel may leave the event running through a switch between related threads, so the thread
// that the record names is only the last. A context packet has the id in another pid namespace.
static void pass_on(struct reading *reading, const struct perf_record *record,
                    struct spe_sample *sample) {
    const struct spe_ring *ring = reading->ring;
    sample->id = record->id;
    sample->cpu = record->cpu;
    sample->time = time_of(reading->clock, sample->time, record->time);
    while (reading->stint < ring->stints.count &&
           ring->stints.items[reading->stint].began <= sample->time)
        reading->stint++;
    sample->pid = reading->stint ? ring->stints.items[reading->stint - 1].pid : record->pid;
    sample->tid = reading->stint ? ring->stints.items[reading->stint - 1].tid : record->tid;
    reading->handle(reading->context, sample);
}

static void forget_old_stints(struct reading *reading) {
    struct spe_ring *ring = reading->ring;
    if (reading->stint < 2)
        return;
    ring->stints.count -= reading->stint - 1;
    memmove(ring->stints.items, ring->stints.items + reading->stint - 1,
            ring->stints.count * sizeof *ring->stints.items);
    reading->stint = 1;
}

// The driver pads the area's end, so no packet wraps round it.
static void read_packets(struct reading *reading, const struct perf_record *record,
                         struct cursor body) {
    struct spe_ring *ring = reading->ring;
    uint64_t at = cursor_u64(&body), end = at + min_u64(cursor_u64(&body), ring->packets_size);
    ring->lost += (cursor_u64(&body) & PERF_AUX_FLAG_TRUNCATED) != 0;
    struct spe_decoder decoder = {ring->processor, .position = at};
    while (at < end) {
        size_t offset = at & (ring->packets_size - 1);
        struct cursor bytes =
            cursor_over(ring->packets + offset, min_u64(end - at, ring->packets_size - offset));
        for (struct spe_sample sample; spe_next(&decoder, &bytes, &sample);)
            pass_on(reading, record, &sample);
        at += bytes.size;
    }
    // Release: the packets are read before the hardware may overwrite them.
    __atomic_store_n(&ring->ring.control->aux_tail, end, __ATOMIC_RELEASE);
    forget_old_stints(reading);
}

void spe_ring_read(struct spe_ring *ring, struct tick_clock clock, spe_sample_handler *handle,
                   void *context) {
    struct reading reading = {ring, clock, handle, context};
    uint64_t scratch[(PERF_RECORD_SIZE_LIMIT + 1) / 8];
    ring_begin_pass(&ring->ring);
    for (const struct perf_event_header *header; (header = ring_next(&ring->ring, scratch));) {
        struct perf_record record;
        if (!perf_record_decode(&ring->trailer, header, header->size, &record))
            continue;
        if (record.type == PERF_RECORD_AUX)
            read_packets(&reading, &record, cursor_over(header + 1, header->size - sizeof *header));
        else if (perf_record_begins_stint(&record) && ring->stints.count < MOST_STINTS)
            ARRAY_PUSH(&ring->stints, {record.time, record.pid, record.tid});
        ring->lost += record.type == PERF_RECORD_LOST;
    }
    ring_end_pass(&ring->ring);
}
