// Any bytes as a running Go program: both its file, and its memory with the parked goroutines.
#include "runtimes/go/binary.h"
#include "runtimes/go/parked.h"
#include "runtimes/runtimes.h"

#include <sys/mman.h>
#include <unistd.h>

#define BASE UINT64_C(0x10000000)
#define MEMORY_BYTES (64 << 10)

static bool check_wait(void *context, const struct parked_wait *wait) {
    (void)context;
    if (!wait->lock || !wait_kind_is(wait->kind, WAITS_IN_SYNC))
        abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    AUTO_CLOSE int file = memfd_create("input", 0);
    struct stat status;
    if (write(file, bytes, size) != (ssize_t)size || ftruncate(file, MEMORY_BYTES) ||
        fstat(file, &status) ||
        mmap((void *)BASE, MEMORY_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        abort();
    AUTO_FREE char *path = format_string("/proc/self/fd/%d", file);
    CLEANUP(catalog_cleanup) struct catalog *catalog = catalog_create();
    CLEANUP(program_cleanup)
    struct program *program = program_create(
        &(struct program_options){catalog, true, .architecture = "x86_64", .runtimes = runtimes});
    uint32_t pid = (uint32_t)getpid();
    struct space *space = thread_space(program_thread(program, pid, pid, 0));
    program_map(program, pid,
                &(struct mapping_report){BASE, BASE + MEMORY_BYTES, 0, status.st_dev, status.st_ino,
                                         .executable = true, .path = path},
                0);
    go_poll_waits(space, check_wait, NULL);
    const struct mapping *mapping = space_find(space, BASE);
    for (uint64_t address = BASE; mapping && address < BASE + 512; address += 8)
        go_module_frame(mapping->module, address);
    return 0;
}
