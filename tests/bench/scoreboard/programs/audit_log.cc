// Entries are signed while the log's mutex is held, though only storing them needs it.
#include "workload.h"
#include <array>
#include <mutex>

class AuditLog {
  public:
    void append(uint64_t event) {
        std::lock_guard<std::mutex> guard(mutex);
        entries[count++ % entries.size()] = sign(event);
    }

    void append_signed(uint64_t entry) {
        std::lock_guard<std::mutex> guard(mutex);
        entries[count++ % entries.size()] = entry;
    }

    static uint64_t sign(uint64_t event) {
        return compute(event, 20000);
    }

  private:
    std::mutex mutex;
    std::array<uint64_t, 256> entries{};
    size_t count = 0;
};

static AuditLog audit_log;

static long handle_events(int) {
    long done = 0;
    for (; !workload.over; done++) {
        uint64_t event = compute(done, 4000);
        if (workload.fixed)
            audit_log.append_signed(AuditLog::sign(event));
        else
            audit_log.append(event);
    }
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    start_clock();
    return print_rate(run_threads(2, handle_events));
}
