// Orders are listed by price, which has nothing to do with where they were allocated. The fix
// keeps them in memory in the list's order.
#include "workload.h"

#define ORDERS 400000

struct order {
    long price, quantity;
    struct order *next_by_price;
};

static struct order *cheapest;

static void build_book(void) {
    struct order **orders = allocate(ORDERS, sizeof *orders);
    uint64_t seed = 1;
    for (int i = 0; i < ORDERS; i++) {
        int place = workload.fixed ? i : (int)(next_random(&seed) % (i + 1));
        orders[i] = orders[place];
        orders[place] = allocate(1, sizeof(struct order));
    }
    for (int i = ORDERS - 1; i >= 0; i--) {
        *orders[i] = (struct order){i, i % 9, cheapest};
        cheapest = orders[i];
    }
    free(orders);
}

static long book_value(void) {
    long value = 0;
    for (const struct order *order = cheapest; order; order = order->next_by_price)
        value += order->price * order->quantity;
    return value;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    build_book();
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = book_value();
    return print_rate(done);
}
