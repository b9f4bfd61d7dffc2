// Work that keeps in step with a sampling clock. Each cycle spends 30% of its time in `early` and
// the rest in `late`. With --threads 1, each cycle is the whole life of a thread; otherwise the
// cycles follow one another on the wall clock. Prints the share that `early` really had.
#include "sample.h"

static double cycle = 0.001, threads;
static double early_time, late_time;

static inline __attribute__((always_inline)) double work_until(double end) {
    double worked = 0, last = now();
    while (last < end) {
        compute(1, 500);
        double time = now();
        worked += time - last < 100e-6 ? time - last : 0; // else it was off the CPU
        last = time;
    }
    return worked;
}

__attribute__((noinline)) static void early(double began) {
    early_time += work_until(began + 0.3 * cycle);
}

__attribute__((noinline)) static void late(double began) {
    late_time += work_until(began + cycle);
}

static void *live(void *unused) {
    double began = now();
    early(began);
    late(began);
    return unused;
}

int main(int argc, char **argv) {
    read_options(argc, argv, (struct setting[]){{"--cycle", &cycle}, {"--threads", &threads}, {0}});
    double began = now();
    for (long turn = 0; now() < began + seconds; turn++) {
        if (threads) {
            pthread_join(start_thread(live, &turn, "short"), NULL);
        } else {
            early(began + (double)turn * cycle);
            late(began + (double)turn * cycle);
        }
    }
    printf("%f\n", early_time / (early_time + late_time));
    return 0;
}
