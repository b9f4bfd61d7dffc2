// Ways in which two threads, on two CPUs, use cache lines. Usage: sharing_cases CASE SECONDS
#include "sample.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINE = 64,
    BATCH = 100000
};

_Alignas(LINE) volatile long slots[8];
_Alignas(LINE) atomic_long shared_counter;
_Alignas(LINE) volatile struct { long written, setting; } neighbours;
struct {
    _Alignas(LINE) volatile long value;
} own[2][8];

static volatile long *mapped;
static double deadline;
static pthread_barrier_t turn;

#define UNTIL_DEADLINE                                                                             \
    while (now() < deadline)                                                                       \
        for (int i = 0; i < BATCH; i++)

static long index_of(void *argument) {
    return *(long *)argument;
}

static void *count_together(void *unused) {
    UNTIL_DEADLINE atomic_fetch_add(&shared_counter, 1);
    return unused;
}

static void *store_among_private(void *argument) {
    long index = index_of(argument);
    UNTIL_DEADLINE {
        slots[index] = i;
#pragma GCC unroll 7
        for (int other = 0; other < 7; other++)
            own[index][other].value = i;
    }
    return NULL;
}

static void *write_beside_reader(void *argument) {
    long sum = 0;
    if (index_of(argument))
        UNTIL_DEADLINE sum += neighbours.setting;
    else
        UNTIL_DEADLINE __atomic_fetch_add(&neighbours.written, 1, __ATOMIC_RELAXED);
    return (void *)sum;
}

static void *only_read(void *argument) {
    long index = index_of(argument), sum = 0;
    UNTIL_DEADLINE sum += slots[index];
    return (void *)sum;
}

static void count_for(volatile long *count, double length) {
    for (double end = now() + length; now() < end;)
        for (int i = 0; i < BATCH / 10; i++)
            ++*count;
}

// Each in turn works for some milliseconds, while the other waits.
static void take_turns(long index, void (*work)(long index, double length)) {
    const double length = 0.01;
    for (int phase = 0; phase < seconds / length; phase++) {
        if (phase % 2 == index)
            work(index, length);
        pthread_barrier_wait(&turn);
    }
}

static void count_in_slot(long index, double length) {
    count_for(&slots[index], length);
}

static void *hand_on(void *argument) {
    take_turns(index_of(argument), count_in_slot);
    return NULL;
}

// The block is too large for a thread's cache, so with one arena both threads get one address.
static void count_in_new_block(long index, double length) {
    long *block = calloc(1, 4096);
    count_for(&block[index], length);
    free(block);
}

static void *reuse_heap(void *argument) {
    take_turns(index_of(argument), count_in_new_block);
    return NULL;
}

static void *share_rarely(void *argument) {
    long index = index_of(argument);
    while (now() < deadline)
        slots[index] = (long)compute(1, BATCH);
    return NULL;
}

static void *count_in_mapping(void *argument) {
    long index = index_of(argument);
    UNTIL_DEADLINE mapped[index]++;
    return NULL;
}

enum {
    ELEMENTS = 1 << 16
};

_Alignas(LINE) volatile long elements[ELEMENTS];

static void *sweep_interleaved(void *argument) {
    while (now() < deadline)
        for (long i = index_of(argument); i < ELEMENTS; i += 2)
            elements[i]++;
    return NULL;
}

static void *sweep_own_half(void *argument) {
    long start = index_of(argument) * ELEMENTS / 2;
    while (now() < deadline)
        for (long i = start + index_of(argument); i < start + ELEMENTS / 2; i += 2)
            elements[i]++;
    return NULL;
}

_Alignas(LINE) pthread_mutex_t ledger_mutex = PTHREAD_MUTEX_INITIALIZER;
struct {
    _Alignas(LINE) volatile long value;
} ledger[16];

static void *update_under_lock(void *unused) {
    while (now() < deadline) {
        pthread_mutex_lock(&ledger_mutex);
        for (long i = 0, at = 0; i < 16; i++, at = (at + 7) % 16)
            at += ++ledger[at].value < 0;
        pthread_mutex_unlock(&ledger_mutex);
        compute(1, 50);
    }
    return unused;
}

_Alignas(LINE) struct traffic {
    long sent;
    char name[8];
    long received;
    char history[104];
    long dropped, retried;
} traffic;

static void *count_in_fields(void *argument) {
    long *first = index_of(argument) ? &traffic.sent : &traffic.received;
    long *second = index_of(argument) ? &traffic.dropped : &traffic.retried;
    UNTIL_DEADLINE {
        __atomic_fetch_add(first, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(second, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

static void run_in_two_processes(int visibility) {
    mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, visibility | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    long index = child == 0;
    pthread_join(start_thread(count_in_mapping, &index, "worker"), NULL);
    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void *(*body)(void *);
    } cases[] = {
        {"counter", count_together},
        {"plain-store", store_among_private},
        {"reader", write_beside_reader},
        {"read-only", only_read},
        {"phases", hand_on},
        {"reuse", reuse_heap},
        {"trivial", share_rarely},
        {"interleaved", sweep_interleaved},
        {"halves", sweep_own_half},
        {"under-lock", update_under_lock},
        {"fields", count_in_fields},
    };
    if (argc != 3)
        return 2;
    seconds = strtod(argv[2], NULL);
    deadline = now() + seconds;
    pthread_barrier_init(&turn, NULL, 2);
    slots[0] = slots[1] = 1;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            run_workers(cases[i].body, 2);
            return 0;
        }
    if (strcmp(argv[1], "shared-memory") != 0 && strcmp(argv[1], "private-memory") != 0)
        return 2;
    run_in_two_processes(argv[1][0] == 's' ? MAP_SHARED : MAP_PRIVATE);
    return 0;
}
