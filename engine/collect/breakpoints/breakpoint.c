#include "collect/breakpoints/breakpoint.h"

#include "base/array.h"
#include "base/cursor.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define EXECUTION_LENGTH sizeof(long)
#else
#define EXECUTION_LENGTH HW_BREAKPOINT_LEN_4
#endif

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

// The smallest that holds the hits, since rings count against the user's locked memory.
static size_t data_size_for(uint64_t register_mask, unsigned hits) {
    size_t record = sizeof(struct perf_event_header) +
                    sizeof(uint64_t) * (1 + __builtin_popcountll(register_mask));
    size_t size = page_size();
    while (size <= hits * record)
        size *= 2;
    return size;
}

bool breakpoint_set(struct breakpoint *breakpoint, const struct isa *isa, uint32_t tid, uint64_t pc,
                    unsigned hits) {
    struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attr,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = pc,
        .bp_len = EXECUTION_LENGTH,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_REGS_USER,
        .sample_regs_user = isa_register_mask(isa),
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    *breakpoint = (struct breakpoint){.register_mask = attr.sample_regs_user,
                                      .data_size = data_size_for(attr.sample_regs_user, hits)};
    int descriptor = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return false;
    void *ring = mmap(NULL, page_size() + breakpoint->data_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                      descriptor, 0);
    if (ring == MAP_FAILED) {
        close(descriptor);
        return false;
    }
    breakpoint->descriptor = descriptor;
    breakpoint->ring = ring;
    if (ioctl(descriptor, PERF_EVENT_IOC_REFRESH, hits) != 0)
        breakpoint_clear(breakpoint);
    return breakpoint->ring;
}

// The ring's tail never moves, so it never wraps.
bool breakpoint_next_hit(struct breakpoint *breakpoint, uint64_t registers[ISA_REGISTERS]) {
    struct perf_event_mmap_page *control = breakpoint->ring;
    // Acquire: the records up to the head are read after it.
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    struct cursor ring =
        cursor_over((char *)control + page_size(), min_u64(head, breakpoint->data_size));
    cursor_take(&ring, breakpoint->position);
    while (cursor_left(&ring)) {
        uint32_t type = cursor_u32(&ring);
        cursor_u16(&ring);
        struct cursor record =
            cursor_split(&ring, cursor_u16(&ring) - sizeof(struct perf_event_header));
        breakpoint->position = ring.position;
        if (type != PERF_RECORD_SAMPLE || cursor_u64(&record) != PERF_SAMPLE_REGS_ABI_64)
            continue;
        for (unsigned i = 0; i < ISA_REGISTERS; i++)
            registers[i] = breakpoint->register_mask >> i & 1 ? cursor_u64(&record) : 0;
        if (!record.overrun)
            return true;
    }
    return false;
}

void breakpoint_clear(struct breakpoint *breakpoint) {
    if (!breakpoint->ring)
        return;
    munmap(breakpoint->ring, page_size() + breakpoint->data_size);
    close(breakpoint->descriptor);
    breakpoint->ring = NULL;
}
