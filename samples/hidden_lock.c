// This program has no lock of its own, yet its four threads queue for one: rand() keeps its state
// behind a lock inside libc. The fix gives each thread a state of its own.
#include "sample.h"

enum {
    THREADS = 4,
    BATCH = 10000
};

static double deadline;
static long rolls[THREADS], sixes[THREADS];

__attribute__((noinline)) static long roll_dice(void) {
    long count = 0;
    for (int i = 0; i < BATCH; i++)
        count += rand() % 6 == 5;
    return count;
}

__attribute__((noinline)) static long roll_own_dice(unsigned *state) {
    long count = 0;
    for (int i = 0; i < BATCH; i++)
        count += rand_r(state) % 6 == 5;
    return count;
}

static void *play(void *argument) {
    long index = *(long *)argument, own_rolls = 0, own_sixes = 0;
    unsigned state = (unsigned)index + 1;
    do {
        own_sixes += fixed ? roll_own_dice(&state) : roll_dice();
        own_rolls += BATCH;
    } while (now() < deadline);
    rolls[index] = own_rolls;
    sixes[index] = own_sixes;
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    deadline = now() + seconds;
    run_workers(play, THREADS);
    double all_rolls = 0, all_sixes = 0;
    for (int i = 0; i < THREADS; i++) {
        all_rolls += (double)rolls[i];
        all_sixes += (double)sixes[i];
    }
    printf("%.0f million rolls a second, %.1f%% sixes\n", all_rolls / seconds / 1e6,
           100 * all_sixes / all_rolls);
    return 0;
}
