// One mutex guards every session while it is worked on. The fix gives each session its own.
#include "workload.h"

#define SESSIONS 1024

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct OWN_LINE session {
    pthread_mutex_t lock;
    uint64_t key;
} sessions[SESSIONS];

static void renew_session(struct session *session) {
    pthread_mutex_t *lock = workload.fixed ? &session->lock : &table_lock;
    pthread_mutex_lock(lock);
    session->key = compute(session->key, 3000);
    pthread_mutex_unlock(lock);
}

static long serve(int index) {
    uint64_t seed = index + 1;
    long done = 0;
    for (; !workload.over; done++) {
        result = compute(done, 600);
        renew_session(&sessions[next_random(&seed) % (SESSIONS / 4) * 4 + index]);
    }
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    for (int i = 0; i < SESSIONS; i++)
        pthread_mutex_init(&sessions[i].lock, NULL);
    start_clock();
    return print_rate(run_threads(4, serve));
}
