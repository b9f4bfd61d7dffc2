#include "collect/hardware/pmu_access.h"

#include "base/clock.h"
#include "base/small_files.h"
#include "collect/hardware/plan.h"
#include "collect/host/permissions.h"
#include "collect/queues/spe_ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 8 << 20, // larger than an L2, so that loads pass the latency threshold
    STRIDE = 4096 + 64,    // and out of the prefetchers' sight
    RING_SIZE = 64 << 10,
    CHECK_RATE = 4000,
    CHECK_SPE_PERIOD = 4096,
    ENOUGH_SAMPLES = 8,
};

#define CHECK_TIME (100 * MILLISECOND) // at that rate
#define LONGEST_CHECK SECOND

struct tally {
    uintptr_t buffer;
    uint64_t inside, outside;
};

struct opened {
    int descriptor;
    struct perf_event_mmap_page *ring;
    struct spe_ring spe;
    struct tally spe_tally;
};

typedef ARRAY(struct opened) opened_list;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void close_all(opened_list *list) {
    ARRAY_EACH(opened, list) {
        if (opened->ring)
            munmap(opened->ring, page_size() + RING_SIZE);
        spe_ring_unmap(&opened->spe);
        close(opened->descriptor);
    }
    ARRAY_FREE(list);
}

static int open_here(struct perf_event_attr attr, bool is_cpu_wide, int group) {
    return perf_event_open(&attr, is_cpu_wide ? -1 : 0, is_cpu_wide ? sched_getcpu() : -1, group);
}

static int try_group(void *context, const struct planned_event *events, size_t count) {
    (void)context;
    CLEANUP(close_all) opened_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr attr = events[i].attr;
        attr.disabled = i == 0; // the kernel counts only enabled members against the PMU's size
        int descriptor = open_here(attr, events[i].is_cpu_wide, i ? list.items[0].descriptor : -1);
        if (descriptor < 0)
            return errno;
        ARRAY_PUSH(&list, {.descriptor = descriptor});
    }
    return 0;
}

static const struct perf_layout check_layout = {.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ADDR |
                                                               PERF_SAMPLE_DATA_SRC};

static uint64_t check_rate(void) {
    return min_u64(CHECK_RATE, highest_permitted_rate());
}

static bool start_sampling(const struct planned_event *event, int group, opened_list *list) {
    struct perf_event_attr attr = event->attr;
    attr.sample_type = check_layout.sample_type;
    attr.sample_regs_user = attr.sample_stack_user = 0;
    attr.disabled = attr.inherit = attr.enable_on_exec = attr.watermark = 0;
    attr.wakeup_events = 1; // also keeps PEBS from holding records back
    if (attr.freq)
        attr.sample_freq = check_rate();
    if (event->is_spe)
        attr.sample_period = max_u64(attr.sample_period / 64, CHECK_SPE_PERIOD);
    struct opened opened = {.descriptor = open_here(attr, event->is_cpu_wide, group)};
    if (opened.descriptor < 0)
        return false;
    if (event->is_spe) {
        opened.spe.trailer = perf_layout_of(&attr);
        bool is_mapped = spe_ring_map(&opened.spe, opened.descriptor);
        ARRAY_PUSH(list, opened);
        return is_mapped;
    }
    void *ring = mmap(NULL, page_size() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                      opened.descriptor, 0);
    opened.ring = ring == MAP_FAILED ? NULL : ring;
    ARRAY_PUSH(list, opened);
    return opened.ring;
}

static void count_address(struct tally *tally, uint64_t address) {
    *(address - tally->buffer < BUFFER_SIZE ? &tally->inside : &tally->outside) += address != 0;
}

static void count_spe_sample(void *tally, const struct spe_sample *sample) {
    if ((sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        count_address(tally, sample->address);
}

// SPE hands over its packets when it stops.
static void count_spe_addresses(struct opened *opened, struct tally *tally) {
    ioctl(opened->descriptor, PERF_EVENT_IOC_DISABLE, 0);
    opened->spe_tally.buffer = tally->buffer;
    spe_ring_read(&opened->spe, tick_clock_now(), count_spe_sample, &opened->spe_tally);
    tally->inside += opened->spe_tally.inside;
    tally->outside += opened->spe_tally.outside;
    ioctl(opened->descriptor, PERF_EVENT_IOC_ENABLE, 0);
}

// The ring is never consumed, so it never wraps: the kernel stops writing when it is full.
static void count_addresses(const struct perf_event_mmap_page *ring, struct tally *tally) {
    // Pairs with the kernel's barrier between writing a record and publishing the head.
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    struct cursor bytes = cursor_over((const char *)ring + page_size(), min_u64(head, RING_SIZE));
    uint32_t thread = (uint32_t)gettid();
    while (cursor_left(&bytes)) {
        struct cursor header = bytes;
        size_t size = cursor_u64(&header) >> 48;
        const uint8_t *start = cursor_take(&bytes, size);
        struct perf_record record;
        if (!start || size < sizeof(struct perf_event_header))
            return;
        if (!perf_record_decode(&check_layout, start, size, &record) ||
            record.type != PERF_RECORD_SAMPLE || record.tid != thread || !record.sample.address ||
            perf_record_in_kernel(&record))
            continue;
        count_address(tally, record.sample.address);
    }
}

static void walk(volatile uint8_t *buffer) {
    for (size_t step = 0, place = 0; step < BUFFER_SIZE / 64; step++) {
        buffer[place]++;
        place = (place + STRIDE) % BUFFER_SIZE;
    }
}

static bool samples_fall_inside(opened_list *list, uint8_t *buffer) {
    uint64_t length = min_u64(CHECK_TIME * CHECK_RATE / check_rate(), LONGEST_CHECK);
    for (uint64_t deadline = monotonic_now() + length; monotonic_now() < deadline;) {
        struct tally tally = {(uintptr_t)buffer};
        walk(buffer);
        ARRAY_EACH(opened, list)
            if (opened->ring)
                count_addresses(opened->ring, &tally);
            else
                count_spe_addresses(opened, &tally);
        // The walk also touches its own stack, so some addresses rightly lie elsewhere.
        if (tally.inside >= ENOUGH_SAMPLES && tally.outside <= 3 * tally.inside)
            return true;
    }
    return false;
}

static bool self_check(void *context, const struct planned_event *events, size_t count) {
    (void)context;
    CLEANUP(close_all) opened_list list = {0};
    int leader = -1;
    for (size_t i = 0; i < count; i++) {
        if (!start_sampling(&events[i], events[i].joins_previous ? leader : -1, &list))
            return false;
        if (!events[i].joins_previous)
            leader = list.items[i].descriptor;
    }
    void *buffer =
        mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return false;
    madvise(buffer, BUFFER_SIZE, MADV_NOHUGEPAGE); // TLB misses make the loads slower still
    bool is_sound = samples_fall_inside(&list, buffer);
    munmap(buffer, BUFFER_SIZE);
    return is_sound;
}

static struct processor this_processor(void *context) {
    (void)context;
    char midr[32];
    if (procfs_read(midr, sizeof midr,
                    "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1")) {
        midr[strcspn(midr, "\n")] = '\0';
        return processor_of(midr);
    }
    AUTO_FREE char *vendor = procfs_field("/proc/cpuinfo", "vendor_id");
    AUTO_FREE char *family = procfs_field("/proc/cpuinfo", "cpu family");
    AUTO_FREE char *model = procfs_field("/proc/cpuinfo", "model");
    AUTO_FREE char *id = format_string("%s,%s,%s", vendor ?: "", family ?: "", model ?: "");
    return processor_of(id);
}

const struct hardware_host this_host = {"/sys", try_group, self_check, NULL, this_processor};
