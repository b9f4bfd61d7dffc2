// After each request its arena is given back to the kernel, and the next request faults it in.
#include "workload.h"
#include <sys/mman.h>

#define ARENA_BYTES (512 << 10)

static void reset_arena(char *arena) {
    if (!workload.fixed)
        require(!madvise(arena, ARENA_BYTES, MADV_DONTNEED), "madvise");
}

static void handle_request(char *arena, long request) {
    memset(arena, (int)request, ARENA_BYTES);
    result = compute(arena[request % ARENA_BYTES], 30000);
}

static long serve(int index) {
    char *arena =
        mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long done = 0;
    require(arena != MAP_FAILED, "mmap");
    for (; !workload.over; done++) {
        handle_request(arena, done + index);
        reset_arena(arena);
    }
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(2, serve));
}
