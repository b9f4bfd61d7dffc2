// Walks a list whose nodes lie in memory in no order, as after many insertions and removals. Each
// step waits for a cache miss before it knows where the next one goes. The fix lays the nodes
// out in the order in which they are visited.
#include "sample.h"

enum {
    NODES = 1 << 19
};

struct order {
    struct order *next;
    long amount;
    char customer[48];
};

struct order *orders;

// Each new order goes in after a random one, or with --fixed after the one before it in memory.
static struct order *make_list(void) {
    orders = calloc(NODES, sizeof *orders);
    for (long i = 0; i < NODES; i++) {
        struct order *before = &orders[!i ? 0 : fixed ? i - 1 : random() % i];
        orders[i] = (struct order){i ? before->next : NULL, i};
        before->next = i ? &orders[i] : NULL;
    }
    return orders;
}

__attribute__((noinline)) static long total_amount(const struct order *order) {
    long total = 0;
    for (; order; order = order->next)
        total += OPAQUE(order->amount);
    return total;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    const struct order *first = make_list();
    long passes = 0;
    double start = now();
    for (; !passes || now() < start + seconds; passes++)
        OPAQUE(total_amount(first));
    printf("%.0f million nodes a second\n", (double)passes * NODES / (now() - start) / 1e6);
    return 0;
}
