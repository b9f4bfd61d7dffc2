// A shared_ptr passed by value: every call writes the one reference count, twice.
#include "workload.h"
#include <memory>

struct Tariff {
    OWN_LINE long rate = 7;
};

static std::shared_ptr<Tariff> tariff = std::make_shared<Tariff>();

static uint64_t price(const Tariff &current, long item) {
    return compute(item, 10) * current.rate;
}

static uint64_t price_by_value(std::shared_ptr<Tariff> current, long item) {
    return price(*current, item);
}

static long bill_items(int) {
    long done = 0;
    for (; !workload.over; done++)
        result = workload.fixed ? price(*tariff, done) : price_by_value(tariff, done);
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(2, bill_items));
}
