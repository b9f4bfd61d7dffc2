// Four threads add to one counter behind a spin lock. The lock is always in some core's cache, and
// still it takes nearly all the time. The fix counts in each thread and adds up once.
#include "sample.h"

#include <stdatomic.h>

enum {
    THREADS = 4,
    LINE = 64,
    BATCH = 10000
};

_Alignas(LINE) atomic_int counter_lock;
_Alignas(LINE) long counter;

static double deadline;

static inline void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

__attribute__((noinline)) static void add_to_counter(long amount) {
    while (atomic_exchange_explicit(&counter_lock, 1, memory_order_acquire))
        while (atomic_load_explicit(&counter_lock, memory_order_relaxed))
            relax();
    counter += amount;
    atomic_store_explicit(&counter_lock, 0, memory_order_release);
}

static void *count_together(void *unused) {
    while (now() < deadline)
        for (int i = 0; i < BATCH; i++)
            add_to_counter(1);
    return unused;
}

static void *count_apart(void *unused) {
    volatile long own = 0;
    while (now() < deadline)
        for (int i = 0; i < BATCH; i++)
            own++;
    add_to_counter(own);
    return unused;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    deadline = now() + seconds;
    run_workers(fixed ? count_apart : count_together, THREADS);
    printf("%.0f million increments a second\n", (double)counter / seconds / 1e6);
    return 0;
}
