// Waits once for each of some locks in heap objects, through the standard library's wrappers.
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#define APART __attribute__((noinline))

struct Cache {
    std::map<std::string, std::map<std::string, std::string>> entries;
    std::mutex guard;
    std::shared_mutex index_guard;

    APART void put() {
        std::lock_guard<std::mutex> held(guard); // the mutex
        entries["a"]["b"] = "c";
    }

    APART size_t count() {
        std::shared_lock<std::shared_mutex> held(index_guard); // the read lock
        return entries.size();
    }
};

struct Pool {
    long jobs;
    pthread_mutex_t lock;
} * pool;

APART void take_job() {
    pthread_mutex_lock(&pool->lock);
    pool->jobs--;
    pthread_mutex_unlock(&pool->lock);
}

struct Tally {
    long unused;
    std::atomic<long> hits;
};

int main(int argc, char **argv) {
    auto cache = std::make_unique<Cache>();
    auto tally = std::make_shared<Tally>();
    pool = new Pool{0, PTHREAD_MUTEX_INITIALIZER};
    cache->guard.lock();
    cache->index_guard.lock();
    pthread_mutex_lock(&pool->lock);
    std::atomic<int> started{0};
    std::thread threads[] = {std::thread([&] { started++, cache->put(); }),
                             std::thread([&] { started++, tally->unused = cache->count(); }),
                             std::thread([&] { started++, take_job(); })};
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end || started < 3;)
        for (int i = 0; i < 10000; i++)
            tally->hits++;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    cache->guard.unlock();
    threads[0].join();
    cache->index_guard.unlock();
    pthread_mutex_unlock(&pool->lock);
    threads[1].join();
    threads[2].join();
    if (argc > 1) // seconds to linger, since the recorder reads globals from the live process
        std::this_thread::sleep_for(std::chrono::duration<double>(std::stod(argv[1])));
}
