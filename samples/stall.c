// A server of 100 threads runs well for a while, and then begins to stop now and again: a thread
// that saves a snapshot waits for its disk while it holds the lock that every request needs. The
// fix copies the table under the lock, and waits for the disk after it has let go.
//
// --after S: when the snapshots begin. --every S: how often. --stall S: how long the disk takes.
// --think S: how long a worker waits for its next request; 0 keeps every CPU busy.
#include "sample.h"

#include <stdatomic.h>

enum {
    SLOTS = 512,
    LINE = 64,
    THREADS_LIMIT = 10000
};

_Alignas(LINE) pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
_Alignas(LINE) long table[SLOTS];
_Alignas(LINE) long snapshot[SLOTS];

static double threads = 100, after = 0.5, every = 0.6, stall = 0.25, think = 0.01;
static double started;
static atomic_long requests;

__attribute__((noinline)) static uint64_t handle_request(uint64_t key) {
    key = compute(key, 40000);
    pthread_mutex_lock(&table_lock);
    table[(key >> 32) % SLOTS]++;
    pthread_mutex_unlock(&table_lock);
    return key;
}

static void *serve(void *argument) {
    uint64_t key = (uint64_t) * (long *)argument;
    long served = 0;
    for (; now() < started + seconds; served++) {
        key = handle_request(key);
        sleep_for(think);
    }
    requests += served;
    return NULL;
}

__attribute__((noinline)) static void write_to_disk(void) {
    double began = now();
    sleep_for(stall);
    printf("snapshot from %.3f s to %.3f s\n", began - started, now() - started);
}

__attribute__((noinline)) static void save_snapshot(void) {
    pthread_mutex_lock(&table_lock);
    memcpy(snapshot, table, sizeof table);
    if (!fixed)
        write_to_disk();
    pthread_mutex_unlock(&table_lock);
    if (fixed)
        write_to_disk();
}

static void *keep_snapshots(void *unused) {
    for (int i = 0; after + i * every + stall < seconds; i++) {
        sleep_for(started + after + i * every - now());
        save_snapshot();
    }
    return unused;
}

int main(int argc, char **argv) {
    read_options(argc, argv,
                 (struct setting[]){{"--threads", &threads},
                                    {"--after", &after},
                                    {"--every", &every},
                                    {"--stall", &stall},
                                    {"--think", &think},
                                    {0}});
    if (threads < 1 || threads > THREADS_LIMIT || every <= stall) {
        fprintf(stderr, "--threads takes 1 to %d, and --every must be longer than --stall\n",
                THREADS_LIMIT);
        return 2;
    }
    started = now();
    pthread_t keeper = start_thread(keep_snapshots, &(long){0}, "snapshots");
    run_workers(serve, (long)threads);
    pthread_join(keeper, NULL);
    printf("%.0f requests a second\n", (double)requests / (now() - started));
    return 0;
}
