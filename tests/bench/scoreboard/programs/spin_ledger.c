// A spin lock is held while a transfer is checked. The fix checks first.
#include "workload.h"

static struct OWN_LINE {
    pthread_spinlock_t lock;
    uint64_t balance;
} ledger;

static void post_transfer(uint64_t transfer) {
    if (workload.fixed)
        transfer = compute(transfer, 5000);
    pthread_spin_lock(&ledger.lock);
    if (!workload.fixed)
        transfer = compute(transfer, 5000);
    ledger.balance += transfer;
    pthread_spin_unlock(&ledger.lock);
}

static long teller(int index) {
    long done = 0;
    for (; !workload.over; done++)
        post_transfer(compute(done + index, 500));
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    pthread_spin_init(&ledger.lock, PTHREAD_PROCESS_PRIVATE);
    start_clock();
    return print_rate(run_threads(2, teller));
}
