// thread_counters SECONDS: a thread adds to a thread-local counter while it holds a spin lock, for
// which another waits. Prints the counter's address and the lock's.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static __thread volatile unsigned long counter;
static atomic_int lock = 1;

__attribute__((noinline)) void count(void) {
    for (int i = 0; i < 1000000; i++)
        counter = counter * 3 + 1;
}

__attribute__((noinline)) void *wait_for_lock(void *word) {
    while (atomic_load((atomic_int *)word)) {
#ifdef __x86_64__
        __asm__ volatile("pause");
#else
        __asm__ volatile("yield");
#endif
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t waiter;
    clock_t end = (clock_t)((argc > 1 ? strtod(argv[1], NULL) : 1) * CLOCKS_PER_SEC);
    printf("%p %p\n", (void *)&counter, (void *)&lock);
    pthread_create(&waiter, NULL, wait_for_lock, &lock);
    while (clock() < end)
        count();
    lock = 0;
    return pthread_join(waiter, NULL);
}
