// Every request draws its id from one counter. The fix draws a thousand at a time.
#include "workload.h"
#include <stdatomic.h>

static OWN_LINE atomic_long next_request_id;

static long reserve_ids(long count) {
    return atomic_fetch_add(&next_request_id, count);
}

static long accept_requests(int index) {
    long batch = workload.fixed ? 1000 : 1, done = 0;
    for (; !workload.over; done += batch) {
        long first = reserve_ids(batch);
        for (long id = first; id < first + batch; id++)
            result = compute(id + index, 10);
    }
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(2, accept_requests));
}
