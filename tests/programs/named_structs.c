// Two threads count in neighbouring fields of one struct: `named_structs global|heap|local|rand`.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct tally {
    long id;
    atomic_long hits;
    atomic_long misses;
};

struct tally stats;
__thread struct tally own_stats;

static int has_time_left(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec == 0 && used.tv_nsec < 120000000;
}

static inline __attribute__((always_inline)) void note_miss(struct tally *tally) {
    tally->misses++; // the miss
}

__attribute__((noinline)) void *count_hits(void *argument) {
    struct tally *tally = argument ? argument : &own_stats;
    pthread_setname_np(pthread_self(), "hitter");
    while (has_time_left())
        for (int i = 0; i < 100000; i++)
            tally->hits++;
    return NULL;
}

__attribute__((noinline)) void *count_misses(void *argument) {
    struct tally *tally = argument ? argument : &own_stats;
    pthread_setname_np(pthread_self(), "misser");
    while (has_time_left())
        for (int i = 0; i < 100000; i++)
            note_miss(tally);
    return NULL;
}

__attribute__((noinline)) void *roll_dice(void *argument) {
    while (has_time_left())
        for (int i = 0; i < 20000; i++)
            rand();
    return argument;
}

__attribute__((noinline)) void *xcalloc(size_t size) {
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

__attribute__((noinline)) struct tally *make_tally(void) {
    struct tally *tally = xcalloc(sizeof *tally); // the allocation
    tally->id = 1;
    return tally;
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "global";
    struct tally *tally = !strcmp(mode, "heap")    ? make_tally()
                          : !strcmp(mode, "local") ? NULL
                                                   : &stats;
    int rolls = !strcmp(mode, "rand");
    pthread_t hitter, misser;
    pthread_create(&hitter, NULL, rolls ? roll_dice : count_hits, tally);
    pthread_create(&misser, NULL, rolls ? roll_dice : count_misses, tally);
    pthread_join(hitter, NULL);
    pthread_join(misser, NULL);
    return 0;
}
