// Words that two threads truly share, each for another use. Usage: sharing_uses USE SECONDS
#include <atomic>
#include <chrono>
#include <memory>
#include <sched.h>
#include <shared_mutex>
#include <string>
#include <thread>

struct Config {
    long limit = 3;
};

__attribute__((noipa)) static long limit_of(std::shared_ptr<Config> config) {
    return config->limit;
}

alignas(128) static std::shared_mutex settings;
alignas(128) static std::atomic<long> request_count;

template <class Step> static void in_two_threads(double seconds, Step step) {
    auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    auto work = [&](int skipped) {
        cpu_set_t allowed, own;
        sched_getaffinity(0, sizeof allowed, &allowed);
        CPU_ZERO(&own);
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed) && skipped-- == 0)
                CPU_SET(cpu, &own);
        sched_setaffinity(0, sizeof own, &own);
        while (std::chrono::steady_clock::now() < end)
            for (int i = 0; i < 10000; i++)
                step();
    };
    std::thread one(work, 0), other(work, 1);
    one.join();
    other.join();
}

int main(int argc, char **argv) {
    std::string use = argc == 3 ? argv[1] : "";
    auto config = std::make_shared<Config>();
    if (use == "reference-count")
        in_two_threads(std::stod(argv[2]), [&] { limit_of(config); });
    else if (use == "read-lock")
        in_two_threads(std::stod(argv[2]),
                       [] { std::shared_lock<std::shared_mutex> hold(settings); });
    else if (use == "counter")
        in_two_threads(std::stod(argv[2]), [] { request_count++; });
    else
        return 2;
}
