// The receiver and the sender keep their own atomic statistics, side by side in one heap block.
#include "workload.h"
#include <stdatomic.h>

struct link {
    atomic_long bytes_received;
    atomic_long bytes_sent;
};

static struct link *receiving, *sending;

static long receive_packets(void) {
    long done = 0;
    for (; !workload.over; done++)
        atomic_fetch_add(&receiving->bytes_received, compute(done, 8) % 1500);
    return done;
}

static long send_packets(void) {
    long done = 0;
    for (; !workload.over; done++)
        atomic_fetch_add(&sending->bytes_sent, compute(done, 8) % 1500);
    return done;
}

static long transfer(int index) {
    return index ? send_packets() : receive_packets();
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    receiving = allocate(1, workload.fixed ? 256 : sizeof(struct link));
    sending = workload.fixed ? allocate(1, 256) : receiving;
    start_clock();
    return print_rate(run_threads(2, transfer));
}
