// The search for idle connections reads one field of each. The fix keeps that field in a vector.
#include "workload.h"
#include <vector>

struct Connection {
    int descriptor;
    char peer[44];
    long last_active;
    char buffer[144];
};

static long count_idle(const std::vector<Connection> &connections, long since) {
    long idle = 0;
    for (const Connection &connection : connections)
        idle += connection.last_active < since;
    return idle;
}

static long count_earlier(const std::vector<long> &times, long since) {
    long idle = 0;
    for (long time : times)
        idle += time < since;
    return idle;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    std::vector<Connection> connections(200000);
    std::vector<long> times(connections.size());
    for (size_t i = 0; i < times.size(); i++)
        connections[i].last_active = times[i] = (long)i % 1000;
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = workload.fixed ? count_earlier(times, done) : count_idle(connections, done);
    return print_rate(done);
}
