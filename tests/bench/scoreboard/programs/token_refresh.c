// Now and then a new token is fetched from a slow service with the write lock held, and every
// request stops. The fix takes the lock only to store it.
#include "workload.h"
#include <poll.h>

static pthread_rwlock_t token_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static uint64_t token;

static uint64_t fetch_token(void) {
    poll(NULL, 0, 90); // the service's answer takes this long
    return compute(token, 100);
}

static long refresh_token(void) {
    for (usleep(130000); !workload.over; usleep(130000)) {
        uint64_t fresh = workload.fixed ? fetch_token() : 0;
        pthread_rwlock_wrlock(&token_lock);
        token = workload.fixed ? fresh : fetch_token();
        pthread_rwlock_unlock(&token_lock);
    }
    return 0;
}

static long send_requests(void) {
    long done = 0;
    for (; !workload.over; done++) {
        pthread_rwlock_rdlock(&token_lock);
        uint64_t credentials = token;
        pthread_rwlock_unlock(&token_lock);
        result = compute(credentials + done, 30000);
    }
    return done;
}

static long client(int index) {
    return index ? send_requests() : refresh_token();
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(5, client));
}
