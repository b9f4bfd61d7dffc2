// For each job, a broadcast wakes the whole pool, though only one thread can take it. The fix
// signals one.
#include "sample.h"

enum {
    WORKERS = 24
};

struct {
    pthread_mutex_t guard;
    pthread_cond_t has_job, has_room;
    bool is_full, is_closed;
} tray = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

__attribute__((noinline)) static bool take_job(void) {
    pthread_mutex_lock(&tray.guard);
    while (!tray.is_full && !tray.is_closed)
        pthread_cond_wait(&tray.has_job, &tray.guard);
    bool has_job = tray.is_full;
    tray.is_full = false;
    pthread_mutex_unlock(&tray.guard);
    pthread_cond_signal(&tray.has_room);
    return has_job;
}

__attribute__((noinline)) static void submit_job(void) {
    pthread_mutex_lock(&tray.guard);
    while (tray.is_full)
        pthread_cond_wait(&tray.has_room, &tray.guard);
    tray.is_full = true;
    if (fixed)
        pthread_cond_signal(&tray.has_job);
    else
        pthread_cond_broadcast(&tray.has_job);
    pthread_mutex_unlock(&tray.guard);
}

static void *work(void *argument) {
    if (*(long *)argument) {
        while (take_job())
            compute(1, 2000);
        return NULL;
    }
    long jobs = 0;
    for (double deadline = now() + seconds; now() < deadline; jobs++) {
        compute(1, 20000);
        submit_job();
    }
    pthread_mutex_lock(&tray.guard);
    tray.is_closed = true;
    pthread_cond_broadcast(&tray.has_job);
    pthread_mutex_unlock(&tray.guard);
    printf("%.0f jobs a second\n", (double)jobs / seconds);
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    run_workers(work, 1 + WORKERS);
    return 0;
}
