// One function for each way of moving through memory, each run for the given seconds.
// Usage: access_patterns SECONDS
#include "sample.h"

enum {
    SIDE = 1000,
    COUNT = SIDE * SIDE,
    NODES = 1 << 16
};

struct node {
    struct node *next, *sides[2];
    long key;
    char rest[32];
};

struct grid {
    long rows, columns;
    long *cells;
};

static long cells[COUNT];
static int shuffled[COUNT];
static struct node nodes[NODES];
static struct grid grid = {SIDE, SIDE, cells};
static volatile long side = SIDE;

#define CASE __attribute__((noinline)) static long

CASE forwards(long count) {
    long sum = 0;
    for (long i = 0; i < count * count; i++)
        sum += cells[i];
    return sum;
}

CASE backwards(long count) {
    long sum = 0;
    for (long i = count * count; i-- > 0;)
        sum = 3 * sum + cells[i];
    return sum;
}

CASE columns(long count) {
    long sum = 0;
    for (int column = 0; column < count; column++)
        for (int row = 0; row < count; row++)
            sum = 3 * sum + cells[row * (int)count + column];
    return sum;
}

// The stores may change `grid` for all that the compiler knows, so the step stays in memory.
CASE columns_of_grid(long unused) {
    struct grid *volatile hidden = &grid, *own = hidden;
    for (long column = 0; column < own->columns; column++)
        for (long row = 0; row < own->rows; row++)
            own->cells[row * own->columns + column] += unused;
    return 0;
}

CASE list(long sum) {
    for (const struct node *node = nodes[0].next; node != nodes; node = node->next)
        sum += node->key;
    return sum;
}

CASE indices(long count) {
    long at = 0;
    for (long i = 0; i < 100 * count; i++)
        at = shuffled[at];
    return at;
}

CASE tree(long count) {
    const struct node *node = nodes;
    for (long i = 0; i < 100 * count; i++)
        node = node->sides[(node->key + i / 3) & 1];
    return node->key;
}

CASE gather(long count) {
    long sum = 0;
    for (long i = 0; i < count * count; i++)
        sum = 3 * sum + cells[shuffled[i]];
    return sum;
}

// Each lookup waits for the last, but that makes no chain of pointers.
CASE hashed(long count) {
    uint64_t state = (uint64_t)random() + 1, sum = 0;
    for (long i = 0; i < 100 * count; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        sum += (uint64_t)cells[(state + (sum & 1)) % COUNT];
    }
    return (long)sum;
}

__attribute__((noinline)) static long look_up(uint64_t key) {
    return cells[(key * 0x9e3779b97f4a7c15u >> 20) % COUNT];
}

CASE lookups(long count) {
    long sum = random();
    for (long i = 0; i < 100 * count; i++)
        sum += look_up((uint64_t)sum) + i;
    return sum;
}

static void make_data(void) {
    memset(cells, 1, sizeof cells);
    for (int i = 0; i < COUNT; i++)
        shuffled[i] = (int)((i * 600001L + 7) % COUNT);
    for (long i = 0; i < NODES; i++)
        nodes[i] = (struct node){&nodes[(i * 20021 + 1) % NODES],
                                 {&nodes[random() % NODES], &nodes[random() % NODES]},
                                 random()};
}

int main(int argc, char **argv) {
    long (*const cases[])(long) = {forwards, backwards, columns, columns_of_grid, list,
                                   indices,  tree,      gather,  hashed,          lookups};
    if (argc != 2)
        return 2;
    make_data();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + strtod(argv[1], NULL);
             read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
            OPAQUE(cases[i](side));
    return 0;
}
