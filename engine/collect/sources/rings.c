#include "collect/sources/rings.h"

#include "base/text.h"
#include "collect/host/machine.h"
#include "collect/host/permissions.h"
#include "program/stack/stack.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

enum {
    BYTES_FOR_ALL = 256 << 20,
    LARGEST_RING = 16 << 20,
    USUAL_RING = 2 << 20,
    SMALLEST_WANTED_RING = 256 << 10,
    SMALLEST_RING = 32 << 10,
    WANTED_MILLISECONDS = 64, // of samples, with whole stacks, in a ring
    FEWEST_MILLISECONDS = 16, // for which stack copies are cut down
    USUAL_RATE = 1000,
    SMALLEST_STACK_COPY = 2048,
};

// A ring belongs to an idle event of mobj's own, so it outlives any thread of the program.
static struct error *add_ring(struct rings *rings, int cpu, size_t size) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .use_clockid = 1,
                                   .clockid = CLOCK_MONOTONIC,
                                   .watermark = 1,
                                   .wakeup_watermark = (uint32_t)size / 4};
    int descriptor = perf_event_open(&attr, 0, cpu, -1);
    if (descriptor < 0)
        return error_errno("cannot open a perf event on CPU %d%s", cpu,
                           errno == EMFILE ? " (" DESCRIPTOR_REMEDY ")" : "");
    struct ring ring;
    if (!ring_map(&ring, descriptor, size)) {
        struct error *error = error_errno("cannot map a ring for CPU %d", cpu);
        close(descriptor);
        return error;
    }
    ARRAY_PUSH(&rings->all, ring);
    return NULL;
}

static size_t size_for(enum ring_use use, size_t for_samples) {
    size_t usual = min_u64(for_samples, USUAL_RING);
    if (use == RING_CHANGES)
        return usual / 4;
    return use == RING_SAMPLES ? for_samples : usual == USUAL_RING ? usual : usual / 2;
}

static struct error *add_rings(struct rings *rings, size_t size, bool with_details) {
    for (size_t use = 0; use < RING_USE_COUNT; use++) {
        rings->first[use] = rings->all.count;
        if (use != RING_DETAILS || with_details)
            ARRAY_EACH(cpu, &rings->cpus)
                TRY(add_ring(rings, (int)*cpu,
                             max_u64(size_for(use, size), (uint64_t)getpagesize())));
    }
    return NULL;
}

static void remove_rings(struct rings *rings) {
    ARRAY_EACH(ring, &rings->all) {
        ring_unmap(ring);
        close(ring->descriptor);
    }
    ARRAY_FREE(&rings->all);
}

static uint32_t stack_bytes_for(size_t ring_size, uint64_t rate) {
    uint32_t bytes = STACK_COPY_BYTES;
    while (bytes > SMALLEST_STACK_COPY && bytes * (rate * FEWEST_MILLISECONDS / 1000) > ring_size)
        bytes /= 2;
    return bytes;
}

struct error *rings_init(struct rings *rings, uint64_t rate, bool with_details) {
    machine_online_cpus(&rings->cpus);
    rate = max_u64(rate, USUAL_RATE);
    size_t size = LARGEST_RING, smallest = max_u64(SMALLEST_RING, (uint64_t)getpagesize());
    while (size / 2 >= rate * WANTED_MILLISECONDS / 1000 * STACK_COPY_BYTES ||
           (size > SMALLEST_WANTED_RING && size * rings->cpus.count > BYTES_FOR_ALL))
        size /= 2;
    rings->wanted_size = size;
    for (; size >= smallest; size /= 2) {
        struct error *error = add_rings(rings, size, with_details);
        rings->stack_bytes = stack_bytes_for(size, rate);
        if (!error || (error->system_code != EPERM && error->system_code != ENOMEM))
            return error;
        error_destroy(error);
        remove_rings(rings);
    }
    return error_new("cannot lock even %s a CPU for the sample rings; end other recordings, "
                     "or " LOCKED_MEMORY_REMEDY,
                     show_bytes(smallest).text);
}

void rings_deinit(struct rings *rings) {
    ARRAY_EACH(ring, &rings->spe)
        spe_ring_unmap(ring);
    ARRAY_FREE(&rings->spe);
    remove_rings(rings);
    ARRAY_FREE(&rings->cpus);
}

bool rings_are_cramped(const struct rings *rings) {
    return rings->stack_bytes < STACK_COPY_BYTES && rings_size(rings) < rings->wanted_size;
}
