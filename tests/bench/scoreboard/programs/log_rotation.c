// The thread that fills the log waits for it to be archived, and keeps the log's mutex meanwhile.
#include "workload.h"

static struct {
    pthread_mutex_t mutex;
    time_t rotated_ms;
    uint64_t last_line;
} journal = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static time_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void archive_log(void) {
    usleep(120000); // an upload
}

static void write_line(uint64_t line) {
    pthread_mutex_lock(&journal.mutex);
    journal.last_line = line;
    bool full = now_ms() - journal.rotated_ms > 260;
    if (full)
        journal.rotated_ms = now_ms();
    if (full && !workload.fixed)
        archive_log();
    pthread_mutex_unlock(&journal.mutex);
    if (full && workload.fixed)
        archive_log();
}

static long serve(int index) {
    long done = 0;
    for (; !workload.over; done++)
        write_line(compute(done + index, 50000));
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    journal.rotated_ms = now_ms() - 100;
    start_clock();
    return print_rate(run_threads(6, serve));
}
