// Heap arrays that the code which uses them knows only as plain pointers. One thread updates each
// in turn, atomically, so that the samples have exact addresses.
#include "sample.h"

#define APART __attribute__((noinline))
#define HIDE(pointer) ((void *)OPAQUE(pointer))

struct tally {
    long opened, sent;
};

struct job {
    long first, last, sum, spare;
};

struct table {
    long size;
    long *buckets;
};

static struct pool {
    long threads;
    long *tasks_run;
} pool;

static APART void add_to(void *word) {
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            __atomic_fetch_add((long *)word, 1, __ATOMIC_RELAXED);
}

static APART struct tally *new_tally(void) {
    return memset(aligned_alloc(64, 128), 0, 128);
}

static APART void *must_get(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block)
        abort();
    return block;
}

static APART void fill(struct table *table) {
    table->buckets = must_get(table->size, sizeof *table->buckets);
}

static APART void count_in(struct table *table) {
    add_to(&table->buckets[3]);
    table->size = OPAQUE(table->size);
}

static APART void run_jobs(long count) {
    struct job *jobs;
    jobs = calloc(count, sizeof *jobs);
    for (long i = 0; i < count; i++)
        add_to(HIDE(&jobs[i].sum));
}

static APART long *use_matrix(long count) {
    long *matrix = calloc(count, sizeof *matrix); // large enough for a mapping of its own
    add_to(&matrix[count / 2]);
    return HIDE(matrix);
}

int main(int argc, char **argv) {
    double linger = 0;
    read_options(argc, argv, (struct setting[]){{"--linger", &linger}, {0}});
    add_to(HIDE(&new_tally()->sent));
    use_matrix(OPAQUE(1 << 20));
    pool.tasks_run = calloc(OPAQUE(16), sizeof(long));
    add_to(&pool.tasks_run[5]);
    struct table *table = HIDE(calloc(1, sizeof *table));
    table->size = 32;
    fill(table);
    count_in(table);
    run_jobs(OPAQUE(2));
    sleep_for(linger); // owners are read from the running program, a little late
    return !pool.tasks_run[5];
}
