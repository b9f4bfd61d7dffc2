// Touches fresh pages, then writes one variable a known number of times. Build it without PIE, so
// that a watchpoint can be set before it runs. Prints the addresses of the pages and the variable,
// and the variable's physical address (0 without privilege).
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 64,
    WRITES = 200,
};

volatile uint64_t watched = 1;

__attribute__((noinline)) static void touch_pages(volatile char *pages, size_t page_size) {
    for (size_t page = 0; page < PAGES; page++)
        pages[page * page_size + page] = 1;
}

__attribute__((noinline)) static void write_watched(void) {
    for (uint64_t i = 0; i < WRITES; i++)
        watched = i;
}

static uint64_t physical_address(uintptr_t address, size_t page_size) {
    uint64_t entry = 0;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    if (pread(pagemap, &entry, sizeof entry, (off_t)(address / page_size * sizeof entry)) < 0)
        return 0;
    uint64_t frame = entry & ((UINT64_C(1) << 55) - 1);
    return frame ? frame * page_size + address % page_size : 0;
}

int main(void) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *pages =
        mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 1;
    madvise(pages, PAGES * page_size, MADV_NOHUGEPAGE);
    touch_pages(pages, page_size);
    write_watched();
    printf("%" PRIuPTR " %" PRIuPTR " %" PRIu64 "\n", (uintptr_t)pages, (uintptr_t)&watched,
           physical_address((uintptr_t)&watched, page_size));
    return 0;
}
