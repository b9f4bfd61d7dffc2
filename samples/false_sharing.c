// Six threads each count in an element of their own, but the six elements lie in one cache line,
// so the line moves from core to core at every turn. The fix gives each element a line.
#include "sample.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    THREADS = 6,
    LINE = 64,
    BATCH = 1000000
};

_Alignas(LINE) volatile long array[THREADS];

struct padded_count {
    _Alignas(LINE) volatile long count;
} padded[THREADS];

static double deadline;
static double show_addresses;

static void *count_in_array(void *argument) {
    long index = *(long *)argument;
    while (now() < deadline)
        for (int i = 0; i < BATCH; i++)
            array[index]++;
    return NULL;
}

static void *count_in_padded(void *argument) {
    long index = *(long *)argument;
    while (now() < deadline)
        for (int i = 0; i < BATCH; i++)
            padded[index].count++;
    return NULL;
}

// 0 where the kernel does not tell.
static uint64_t physical_address(uint64_t address) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), entry = 0;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    if (pagemap < 0)
        return 0;
    bool got = pread(pagemap, &entry, sizeof entry, (off_t)(address / page * sizeof entry)) > 0;
    close(pagemap);
    uint64_t frame = entry & ((UINT64_C(1) << 55) - 1);
    return got && frame ? frame * page + address % page : 0;
}

int main(int argc, char **argv) {
    read_options(argc, argv, (struct setting[]){{"--addresses", &show_addresses}, {0}});
    deadline = now() + seconds;
    run_workers(fixed ? count_in_padded : count_in_array, THREADS);
    long total = 0;
    for (int i = 0; i < THREADS; i++) {
        volatile long *count = fixed ? &padded[i].count : &array[i];
        total += *count;
        if (show_addresses > 0)
            printf("worker%d 0x%" PRIxPTR " 0x%" PRIx64 "\n", i, (uintptr_t)count,
                   physical_address((uintptr_t)count));
    }
    printf("%.0f million increments a second\n", (double)total / seconds / 1e6);
    return 0;
}
