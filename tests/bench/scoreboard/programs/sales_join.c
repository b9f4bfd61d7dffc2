// Sales are joined to a 48 MB table of prices in the order of arrival. The fix has them sorted by
// product.
#include "workload.h"

#define PRODUCTS 6000000
#define SALES 4000000

static long *prices;
static unsigned *product_sold;

static long total_revenue(int first, int end) {
    long revenue = 0;
    for (int sale = first; sale < end; sale++)
        revenue += prices[product_sold[sale]];
    return revenue;
}

static long join_half(int index) {
    long done = 0;
    for (; !workload.over; done++)
        result = total_revenue(index * SALES / 2, (index + 1) * SALES / 2);
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    prices = allocate(PRODUCTS, sizeof *prices);
    product_sold = allocate(SALES, sizeof *product_sold);
    memset(prices, 1, PRODUCTS * sizeof *prices);
    for (uint64_t sale = 0, seed = 1; sale < SALES; sale++)
        product_sold[sale] =
            workload.fixed ? sale * PRODUCTS / SALES : next_random(&seed) % PRODUCTS;
    start_clock();
    return print_rate(run_threads(2, join_half));
}
