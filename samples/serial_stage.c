// The main thread parses each request before it hands it to a pool, which has much less to do and
// so mostly waits. The fix leaves the parsing to the pool.
#include "sample.h"

#include <semaphore.h>
#include <stdatomic.h>

enum {
    WORKERS = 4,
    QUEUE_LENGTH = 64
};

static sem_t queued, room;
static atomic_bool is_closed;
static atomic_long answered;

__attribute__((noinline)) static void parse_request(void) {
    compute(1, 600000);
}

__attribute__((noinline)) static void answer_request(void) {
    compute(1, 100000);
    answered++;
}

static void *serve(void *unused) {
    for (sem_wait(&queued); !is_closed; sem_wait(&queued)) {
        if (fixed)
            parse_request();
        answer_request();
        sem_post(&room);
    }
    return unused;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    sem_init(&queued, 0, 0);
    sem_init(&room, 0, QUEUE_LENGTH);
    pthread_t workers[WORKERS];
    long indexes[WORKERS];
    for (long i = 0; i < WORKERS; i++) {
        indexes[i] = i;
        workers[i] = start_thread(serve, &indexes[i], "worker");
    }
    for (double deadline = now() + seconds; now() < deadline; sem_post(&queued)) {
        if (!fixed)
            parse_request();
        sem_wait(&room);
    }
    is_closed = true;
    for (int i = 0; i < WORKERS; i++)
        sem_post(&queued);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%.0f requests a second\n", (double)answered / seconds);
    return 0;
}
