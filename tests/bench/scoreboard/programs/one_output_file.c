// Threads write their own parts of one file, and the kernel lets one writer at a time into a file.
// The fix maps the file.
#include "workload.h"
#include <sys/mman.h>

#define THREADS 4
#define CHUNK (256 << 10)

static int output;
static char *mapped;

static void store_chunk(const char *chunk, off_t offset) {
    if (workload.fixed)
        memcpy(mapped + offset, chunk, CHUNK);
    else
        require(pwrite(output, chunk, CHUNK, offset) == CHUNK, "pwrite");
}

static long export_chunks(int index) {
    char *chunk = allocate(CHUNK, 1);
    long done = 0;
    for (; !workload.over; done++) {
        chunk[done % CHUNK] = (char)compute(done, 2000);
        store_chunk(chunk, (off_t)index * CHUNK);
    }
    free(chunk);
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    output = memfd_create("output", 0);
    require(output >= 0 && !ftruncate(output, (off_t)THREADS * CHUNK), "output");
    mapped = mmap(NULL, (size_t)THREADS * CHUNK, PROT_READ | PROT_WRITE, MAP_SHARED, output, 0);
    require(mapped != MAP_FAILED, "mmap");
    start_clock();
    return print_rate(run_threads(THREADS, export_chunks));
}
