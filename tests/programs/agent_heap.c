// Uses heap blocks in functions whose names say where each block came from: use_X only ever
// touches blocks from make_X.
//   reuse    two sites take turns at one address, slowly and then fast
//   family   each way to allocate
//   handoff  one thread allocates and another frees
//   fork     a child uses its parent's block
//   churn N  N pairs of malloc and free, then blocks that are used; reads a byte before each part
#include "sample.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone, no_icf))

char text[] = "a string that reaches past the word that is used";

enum {
    SIZE = 256,
    MAPPED = 1 << 16
};

APART static void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

#define SITE(name, call)                                                                           \
    APART static long *make_##name(void) {                                                         \
        long *volatile block = (long *)(call);                                                     \
        return block;                                                                              \
    }                                                                                              \
    APART static void use_##name(long *block, long times) {                                        \
        while (times--)                                                                            \
            __atomic_fetch_add(&block[3], 1, __ATOMIC_SEQ_CST);                                    \
    }

SITE(first, malloc(SIZE))
SITE(second, malloc(SIZE))
SITE(wrapped, xmalloc(SIZE))
SITE(zeroed, calloc(4, SIZE))
SITE(resized, realloc(make_first(), 1 << 20))
SITE(posix, ({
         void *aligned;
         posix_memalign(&aligned, 64, SIZE) ? NULL : aligned;
     }))
SITE(aligned, aligned_alloc(64, SIZE))
SITE(old_aligned, memalign(64, SIZE))
SITE(paged, valloc(SIZE))
SITE(copied, strndup(text, 40))
SITE(mapped, mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
SITE(remapped, mremap(make_mapped(), MAPPED, 4 * MAPPED, MREMAP_MAYMOVE))

#define FOR_CPU_SECONDS(length)                                                                    \
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + (length);                              \
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)

#define USE(name)                                                                                  \
    do {                                                                                           \
        long *block = make_##name();                                                               \
        FOR_CPU_SECONDS(0.04) {                                                                    \
            use_##name(block, 20000);                                                              \
        }                                                                                          \
    } while (0)

static void take_turns(long times) {
    FOR_CPU_SECONDS(0.15) {
        for (long done = 0; done < 100000; done += times) {
            long *block = make_first();
            use_first(block, times);
            free(block);
            block = make_second();
            use_second(block, times);
            free(block);
        }
    }
}

static long *_Atomic parcel;

static void *hand_off(void *argument) {
    long self = *(long *)argument;
    FOR_CPU_SECONDS(0.12) {
        long *block = self ? make_second() : make_first();
        (self ? use_second : use_first)(block, 2000);
        free(atomic_exchange(&parcel, block));
    }
    return NULL;
}

// Registered before the agent's own handler, so a child is late as if it had to wait for a CPU.
static void start_late(void) {
    sleep_for(0.08);
}

static void delay_children(void) {
    pthread_atfork(NULL, NULL, start_late);
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = delay_children;

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "reuse") == 0) {
        take_turns(1000000);
        take_turns(2000);
    } else if (strcmp(mode, "family") == 0) {
        USE(wrapped);
        USE(zeroed);
        USE(resized);
        USE(posix);
        USE(aligned);
        USE(old_aligned);
        USE(paged);
        USE(copied);
        USE(mapped);
        USE(remapped);
    } else if (strcmp(mode, "handoff") == 0) {
        run_workers(hand_off, 2);
    } else if (strcmp(mode, "fork") == 0) {
        long *block = make_first();
        pid_t child = fork();
        if (child) {
            free(block);
            block = make_second();
        }
        FOR_CPU_SECONDS(0.15) {
            (child ? use_second : use_first)(block, 20000);
        }
        wait(NULL);
    } else if (strcmp(mode, "churn") == 0 && argc > 2) {
        puts("started");
        fflush(stdout);
        getchar();
        for (long left = strtol(argv[2], NULL, 10); left--;)
            free(make_wrapped());
        puts("churned");
        fflush(stdout);
        getchar();
        USE(wrapped);
        USE(first);
        puts("done");
    } else {
        return 2;
    }
    return 0;
}
