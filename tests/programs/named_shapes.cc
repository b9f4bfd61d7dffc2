// Counts in heap objects that the code reaches in different ways. Each way has a type of its own.
#include <cstdlib>
#include <map>
#include <memory>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define BUMP(place) __atomic_fetch_add(&(place), 1, __ATOMIC_RELAXED)
#define REPEAT                                                                                     \
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)                              \
        for (long i = 0; i < 100000; i++)
#define COUNTERS(name)                                                                             \
    struct name {                                                                                  \
        long first, second;                                                                        \
    }

COUNTERS(ByGlobal);
COUNTERS(ByGlobalArray);
COUNTERS(ByMember);
COUNTERS(Captured);
COUNTERS(Shared);
COUNTERS(InMap);

struct Worker {
    long id;
    ByMember *stats;
};

struct Packet {
    long length;
    long words[];
};

struct Chunk { // what follows it in its block is not an array of it
    Chunk *next;
    long used;
};

ByGlobal *global;
ByGlobalArray *global_array;
volatile long position = 3;

APART void by_global() {
    REPEAT BUMP(global->second);
}
APART void by_global_array() {
    REPEAT BUMP(global_array[position].second);
}
APART void by_member(Worker *worker) {
    REPEAT BUMP(worker->stats->second);
}
APART void untyped(void *place) {
    REPEAT BUMP(*(long *)place);
}

APART void shared() {
    auto counters = std::make_shared<Shared>();
    untyped(&counters->second);
}

APART void in_map() {
    std::map<long, InMap> counters;
    untyped(&counters[1].second);
}

APART void open_ended() {
    Packet *packet = (Packet *)calloc(1, 64);
    untyped(&packet->words[3]);
    free(packet);
}

APART void pooled() {
    Chunk *chunk = (Chunk *)calloc(1, 4096);
    untyped((char *)chunk + 1024);
    free(chunk);
}

int main() {
    global = new ByGlobal();
    global_array = (ByGlobalArray *)calloc(8, sizeof *global_array);
    Worker worker = {1, new ByMember()};
    by_global();
    by_global_array();
    by_member(&worker);
    Captured *counters = new Captured();
    auto count = [&]() __attribute__((noipa)) {
        REPEAT BUMP(counters->second);
    };
    count();
    shared();
    in_map();
    open_ended();
    pooled();
    sleep(1); // pointers in memory are read from the living program, and a recorder may lag
}
