// Two threads read a file eight bytes at a time through one descriptor, and so take turns at the
// kernel's lock on its position. --private 1 gives each a descriptor of its own, which leaves the
// cost of the calls. --fixed also reads in blocks.
#include "sample.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WORKERS = 2,
    FILE_BYTES = 1 << 20,
    RECORD_BYTES = 8,
    BLOCK_BYTES = 16384,
    STEPS_A_RECORD = 20,
};

static double is_private;
static int shared;
static long records[WORKERS];

__attribute__((noinline)) static long fetch(int file, char *bytes, size_t size) {
    ssize_t got = read(file, bytes, size);
    if (got <= 0)
        lseek(file, 0, SEEK_SET);
    return got > 0 ? got / RECORD_BYTES : 0;
}

static void *work(void *index) {
    char path[32], bytes[BLOCK_BYTES];
    snprintf(path, sizeof path, "/proc/self/fd/%d", shared);
    int file = fixed || is_private > 0 ? open(path, O_RDONLY | O_NOATIME) : shared;
    long count = 0;
    for (double end = now() + seconds; now() < end;)
        for (int turn = 0; turn < 100; turn++) {
            long got = fetch(file, bytes, fixed ? BLOCK_BYTES : RECORD_BYTES);
            compute(1, got * STEPS_A_RECORD);
            count += got;
        }
    records[*(long *)index] = count;
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, (const struct setting[]){{"--private", &is_private}, {0}});
    shared = memfd_create("records", 0);
    if (ftruncate(shared, FILE_BYTES)) {
        perror("cannot make the file");
        return 1;
    }
    run_workers(work, WORKERS);
    printf("%.1f million records a second\n", (double)(records[0] + records[1]) / seconds / 1e6);
    return 0;
}
