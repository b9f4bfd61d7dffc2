// A pool whose every task is announced with notify_all. The fix is notify_one.
#include "workload.h"
#include <condition_variable>
#include <deque>
#include <mutex>

class Pool {
  public:
    void post(uint64_t task) {
        {
            std::lock_guard<std::mutex> guard(mutex);
            tasks.push_back(task);
        }
        if (workload.fixed)
            task_posted.notify_one();
        else
            task_posted.notify_all();
    }

    bool take(uint64_t &task) {
        std::unique_lock<std::mutex> guard(mutex);
        task_posted.wait(guard, [this] { return closed || !tasks.empty(); });
        if (tasks.empty())
            return false;
        task = tasks.front();
        tasks.pop_front();
        return true;
    }

    void close() {
        std::lock_guard<std::mutex> guard(mutex);
        closed = true;
        task_posted.notify_all();
    }

  private:
    std::mutex mutex;
    std::condition_variable task_posted;
    std::deque<uint64_t> tasks;
    bool closed = false;
};

static Pool pool;

static long take_part(int index) {
    long done = 0;
    if (index == 0) {
        for (long request = 0; !workload.over; request++)
            pool.post(compute(request, 50000));
        pool.close();
    }
    for (uint64_t task; pool.take(task); done++)
        result = compute(task, 40000);
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(49, take_part));
}
