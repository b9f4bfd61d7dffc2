// Two threads count in neighbouring elements of a std::vector.
#include <atomic>
#include <pthread.h>
#include <thread>
#include <time.h>
#include <vector>

namespace shop {

struct Counted {
    std::atomic<long> visits{0};
};

struct Counter : Counted {
    std::atomic<long> sales{0};
};

static bool has_time_left() {
    timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec == 0 && used.tv_nsec < 120000000;
}

__attribute__((noinline)) std::vector<Counter> make_counters(size_t count) {
    return std::vector<Counter>(count); // the allocation
}

__attribute__((noinline)) void serve(std::vector<Counter> &counters, size_t index) {
    pthread_setname_np(pthread_self(), index ? "seller" : "visitor");
    while (has_time_left())
        for (int i = 0; i < 100000; i++)
            index ? counters[index].sales++ : counters[index].visits++;
}

} // namespace shop

int main(int count, char **) {
    auto counters = shop::make_counters(count + 1);
    std::thread visitor([&] { shop::serve(counters, 0); });
    std::thread seller([&] { shop::serve(counters, 1); });
    visitor.join();
    seller.join();
}
