// Programs that do a fixed amount of work, each with a fix, for `mobj scale` and `mobj try`.
// Usage: gain_cases CASE [fixed] [LENGTH]. At a length of 1, a faulty case takes about 0.2 s.
#include "sample.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    LINE = 128,
    APART = LINE / sizeof(long),
    MILLION = 1000000
};

static double length = 1;

#define TIMES(millions)                                                                            \
    for (long turn = 0, turns = (long)((millions)*length * MILLION); turn < turns; turn++)
#define CASE(name)                                                                                 \
    __attribute__((noinline)) static void *name(__attribute__((unused)) void *argument)
#define INDEX (*(long *)argument)

__attribute__((noinline)) static void honest_work(double millions) {
    compute(1, (long)(millions * length * MILLION));
}

_Alignas(LINE) atomic_long tallies[2 * APART];

CASE(atomics) {
    atomic_long *own = &tallies[INDEX * (fixed ? APART : 1)];
    TIMES(16) atomic_fetch_add(own, 1);
    return NULL;
}

CASE(mix) {
    for (int phase = 0; phase < 4; phase++) {
        atomic_long *own = &tallies[INDEX * (fixed ? APART : 1)];
        TIMES(3) atomic_fetch_add(own, 1);
        honest_work(30);
    }
    return NULL;
}

_Alignas(LINE) volatile long sums[2 * APART];

CASE(stores) {
    volatile long *own = &sums[INDEX * (fixed ? APART : 4)];
    TIMES(60) {
        own[0] += turn;
        own[1] += turn * turn;
        own[2] += 3;
    }
    return NULL;
}

// Loads from a large array lie between the stores, and take some of their cost.
CASE(histogram) {
    enum {
        VALUES = 1 << 20
    };
    volatile long *own = &sums[INDEX * (fixed ? APART : 4)];
    unsigned char *values = malloc(VALUES);
    for (long i = 0; i < VALUES; i++)
        values[i] = (unsigned char)(i * 2654435761u >> 13);
    TIMES(80) own[values[turn % VALUES] % 4]++;
    free(values);
    return NULL;
}

_Alignas(LINE) volatile struct {
    long limit, served;
    _Alignas(LINE) long served_apart;
    _Alignas(LINE) int is_done;
} server = {3};

__attribute__((noinline)) static void account(volatile long *served) {
    for (uint64_t value = 1; !server.is_done; *served = (long)value)
        value = compute(value, 300);
}

CASE(rare) {
    if (INDEX) {
        account(fixed ? &server.served_apart : &server.served);
        return NULL;
    }
    long sum = 0;
    TIMES(500) sum += server.limit ^ turn;
    server.is_done = 1;
    return (void *)sum;
}

CASE(counter) {
    atomic_long *counter = &tallies[fixed ? INDEX * APART : 0];
    TIMES(15) {
        atomic_fetch_add(counter, 1);
        compute(1, 10);
    }
    return NULL;
}

struct {
    _Alignas(LINE) pthread_mutex_t mutex;
    long balance;
} accounts[2] = {{PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}};

CASE(lock) {
    long own = fixed ? INDEX : 0;
    TIMES(3) {
        pthread_mutex_lock(&accounts[own].mutex);
        accounts[own].balance += (long)compute(1, 10);
        pthread_mutex_unlock(&accounts[own].mutex);
        compute(1, 20);
    }
    return NULL;
}

static atomic_long *blocks[2];

__attribute__((noinline)) static void *checked_calloc(size_t size) {
    return calloc(1, size) ?: (abort(), NULL);
}

// Of three small blocks in a row, two neighbours share a line.
__attribute__((noinline)) static void make_tallies(void) {
    atomic_long *made[3];
    for (int i = 0; i < 3; i++)
        made[i] = fixed ? aligned_alloc(LINE, LINE) : checked_calloc(sizeof(long));
    blocks[0] = made[(uintptr_t)made[0] / 64 == (uintptr_t)made[1] / 64 ? 0 : 2];
    blocks[1] = made[1];
}

__attribute__((noinline)) static void make_other_block(void) {
    static void *volatile other;
    other = checked_calloc(sizeof(long));
    (void)other;
}

CASE(heap) {
    atomic_long *own = blocks[INDEX];
    TIMES(16) atomic_fetch_add(own, 1);
    return NULL;
}

// Prints whether the heap case's blocks share a line.
static void place_blocks(void) {
    make_tallies();
    make_other_block();
    printf("%d lines\n", 1 + ((uintptr_t)blocks[0] / 64 != (uintptr_t)blocks[1] / 64));
}

CASE(scatter) {
    size_t count = 16 << 20, size = count * sizeof(long);
    long *table = aligned_alloc(2 << 20, size), sum = 0;
    if (fixed)
        madvise(table, size, MADV_HUGEPAGE);
    memset(table, 1, size);
    TIMES(6) sum += table[(uint64_t)turn * 0x9e3779b97f4a7c15 >> 40];
    return (void *)sum;
}

CASE(churn) {
    void *volatile live[64] = {0};
    TIMES(1) {
        free(live[turn % 64]);
        live[turn % 64] = malloc(1100 + (size_t)turn * 37 % 1024);
    }
    return NULL;
}

CASE(static_table) {
    static char table[16 << 20];
    memset(table, 1, sizeof table);
    __asm__ volatile("" : : "r"(table) : "memory");
    sleep_for(0.1);
    return NULL;
}

static void *allocate_and_sleep(void *unused) {
    void *volatile block = malloc(5000);
    sleep_for(0.1);
    free(block);
    return unused;
}

// Its threads are not pinned.
static void linger(void) {
    pthread_t threads[2];
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, allocate_and_sleep, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    exit(0);
}

// The rest have nothing to fix in their data.

CASE(arithmetic) {
    honest_work(150);
    return NULL;
}

CASE(readers) {
    long sum = 0;
    TIMES(300) sum += sums[turn % 8];
    return (void *)sum;
}

CASE(uneven) {
    honest_work(INDEX ? 30 : 200);
    return NULL;
}

__attribute__((noinline)) static void run_alone(void) {
    compute(2, (long)(200 * length * MILLION));
}

CASE(short_tail) {
    honest_work(40);
    return NULL;
}

static long cpu_count;

CASE(more_work) {
    honest_work(cpu_count > 1 ? 160 : 60);
    return NULL;
}

// On one CPU, each turn takes a time slice.
CASE(ping_pong) {
    TIMES(0.5) {
        while (atomic_load(&tallies[0]) % 2 != INDEX)
            continue;
        atomic_fetch_add(&tallies[0], 1);
    }
    return NULL;
}

static void limit_arenas(void) {
    mallopt(M_ARENA_MAX, fixed ? 8 : 1);
}

#define ONE_FOR_EACH_CPU 0

static const struct {
    const char *name;
    void *(*body)(void *);
    long threads;
    void (*prepare)(void);
} cases[] = {
    {"atomics", atomics, 2},
    {"mix", mix, 2},
    {"stores", stores, 2},
    {"histogram", histogram, 2},
    {"rare", rare, 2},
    {"counter", counter, 2},
    {"lock", lock, 2},
    {"heap", heap, 2, place_blocks},
    {"scatter", scatter, 1},
    {"static-table", static_table, 1},
    {"linger", NULL, 2, linger},
    {"churn", churn, 2, limit_arenas},
    {"arithmetic", arithmetic, 2},
    {"readers", readers, 2},
    {"uneven", uneven, 2},
    {"serial", short_tail, 2, run_alone},
    {"pool", readers, ONE_FOR_EACH_CPU},
    {"more-work", more_work, 2},
    {"ping-pong", ping_pong, 2},
};

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], "fixed") == 0)
            fixed = true;
        else
            length = strtod(argv[i], NULL);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    cpu_count = CPU_COUNT(&cpus);
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) != 0)
            continue;
        if (cases[i].prepare)
            cases[i].prepare();
        run_workers(cases[i].body, cases[i].threads ?: cpu_count);
        return 0;
    }
    fputs("usage: gain_cases CASE [fixed] [LENGTH]\n", stderr);
    return 2;
}
