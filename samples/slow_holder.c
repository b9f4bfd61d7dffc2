// A thread that appends to a journal keeps the index's mutex while it waits for the disk, and the
// thread that serves lookups waits behind it. The fix lets go of the mutex first.
#include "sample.h"

enum {
    SLOTS = 256
};

struct {
    pthread_mutex_t guard;
    long slots[SLOTS];
} journal = {PTHREAD_MUTEX_INITIALIZER};

static double deadline;
static long lookups;

// A sleep stands in for fsync, so that the sample is the same on every disk.
__attribute__((noinline)) static void write_to_disk(void) {
    sleep_for(0.004);
}

__attribute__((noinline)) static void append_entry(long entry) {
    pthread_mutex_lock(&journal.guard);
    journal.slots[entry % SLOTS] = entry;
    if (!fixed)
        write_to_disk();
    pthread_mutex_unlock(&journal.guard);
    if (fixed)
        write_to_disk();
}

__attribute__((noinline)) static uint64_t look_up(uint64_t key) {
    pthread_mutex_lock(&journal.guard);
    key += (uint64_t)journal.slots[key % SLOTS];
    pthread_mutex_unlock(&journal.guard);
    return compute(key, 30000);
}

static void *work(void *argument) {
    bool appends = *(long *)argument == 0;
    for (uint64_t key = 1; now() < deadline; key++) {
        if (appends) {
            append_entry((long)key);
            sleep_for(0.002);
        } else {
            key = look_up(key);
            lookups++;
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    deadline = now() + seconds;
    run_workers(work, 2);
    printf("%.0f lookups a second\n", (double)lookups / seconds);
    return 0;
}
