#include "collect/breakpoints/breakpoint.h"

#include "base/array.h"
#include "collect/host/permissions.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define EXECUTION_LENGTH sizeof(long)
#else
#define EXECUTION_LENGTH HW_BREAKPOINT_LEN_4
#endif

enum {
    STACK_BYTES = 1024, // enough to get from a library's store to its caller
    FIXED_WORDS = 12,   // of a record, at most
};

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

// The smallest that holds the hits, since rings count against the user's locked memory.
static size_t data_size_for(const struct perf_event_attr *attr, unsigned hits) {
    size_t record = attr->sample_stack_user +
                    sizeof(uint64_t) * (FIXED_WORDS + __builtin_popcountll(attr->sample_regs_user));
    size_t size = page_size();
    while (size <= hits * record)
        size *= 2;
    return size;
}

static struct perf_event_attr attr_for(const struct breakpoint_request *request) {
    struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attr,
        .bp_type = request->is_write ? HW_BREAKPOINT_W : HW_BREAKPOINT_X,
        .bp_addr = request->address,
        .bp_len = request->is_write ? WATCHED_BYTES : EXECUTION_LENGTH,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_REGS_USER,
        .sample_regs_user = isa_register_mask(request->isa),
        .disabled = 1,
        .watermark = 1, // nobody waits, and a wake-up is one more interrupt
        .wakeup_watermark = UINT32_MAX,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    if (!request->is_write)
        return attr;
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                        PERF_SAMPLE_READ | PERF_SAMPLE_STACK_USER;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.sample_stack_user = STACK_BYTES;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

static bool open_and_start(struct breakpoint *breakpoint,
                           const struct breakpoint_request *request) {
    struct perf_event_attr attr = attr_for(request);
    *breakpoint =
        (struct breakpoint){.descriptor = perf_event_open(&attr, (int)request->tid, -1, -1),
                            .registers = request->registers,
                            .tid = request->tid,
                            .layout = perf_layout_of(&attr),
                            .data_size = data_size_for(&attr, request->hits)};
    if (breakpoint->descriptor < 0)
        return false;
    size_t size = page_size() + breakpoint->data_size;
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, breakpoint->descriptor, 0);
    if (ring != MAP_FAILED &&
        ioctl(breakpoint->descriptor, PERF_EVENT_IOC_REFRESH, request->hits) == 0) {
        breakpoint->ring = ring;
        return true;
    }
    if (ring != MAP_FAILED)
        munmap(ring, size);
    close(breakpoint->descriptor);
    return false;
}

bool breakpoint_set(struct breakpoint *breakpoint, const struct breakpoint_request *request) {
    breakpoint->ring = NULL;
    if (!debug_registers_take(request->registers, request->pid, request->tid)) {
        errno = EBUSY;
        return false;
    }
    if (open_and_start(breakpoint, request))
        return true;
    if (errno == ENOSPC)
        debug_registers_leave_to(request->registers, request->pid);
    debug_registers_give_back(request->registers, request->tid);
    return false;
}

// The ring's tail never moves, so it never wraps.
bool breakpoint_next_hit(struct breakpoint *breakpoint, struct perf_record *hit) {
    struct perf_event_mmap_page *control = breakpoint->ring;
    // Acquire: the records up to the head are read after it.
    uint64_t head =
        min_u64(__atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE), breakpoint->data_size);
    while (breakpoint->position + sizeof(struct perf_event_header) <= head) {
        const struct perf_event_header *header =
            (const void *)((char *)control + page_size() + breakpoint->position);
        if (!header->size || header->size > head - breakpoint->position)
            return false;
        breakpoint->position += header->size;
        if (header->type == PERF_RECORD_SAMPLE &&
            perf_record_decode(&breakpoint->layout, header, header->size, hit) &&
            hit->sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_64)
            return true;
    }
    return false;
}

// A count, and then the time.
uint64_t watched_time_at(const struct perf_record *hit) {
    struct perf_words words = hit->sample.readings.words;
    return words.count >= 2 ? perf_word(words, 1) : 0;
}

uint64_t breakpoint_watched_time(const struct breakpoint *breakpoint) {
    uint64_t words[2];
    return read(breakpoint->descriptor, words, sizeof words) == sizeof words ? words[1] : 0;
}

void breakpoint_clear(struct breakpoint *breakpoint) {
    if (!breakpoint->ring)
        return;
    munmap(breakpoint->ring, page_size() + breakpoint->data_size);
    close(breakpoint->descriptor);
    debug_registers_give_back(breakpoint->registers, breakpoint->tid);
    breakpoint->ring = NULL;
}
