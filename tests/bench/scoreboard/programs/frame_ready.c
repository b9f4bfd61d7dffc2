// The display thread polls a flag until the next frame is drawn, and so takes a CPU from the two
// threads that draw. The fix sleeps on a semaphore.
#include "workload.h"
#include <semaphore.h>
#include <stdatomic.h>

static OWN_LINE atomic_bool frame_ready;
static sem_t frames;

static void await_frame(void) {
    while (!atomic_load(&frame_ready) && !workload.over)
        continue;
    atomic_store(&frame_ready, false);
}

static long display(void) {
    while (!workload.over) {
        if (workload.fixed)
            sem_wait(&frames);
        else
            await_frame();
        result = compute(result, 2000);
    }
    return 0;
}

static long draw(void) {
    long done = 0;
    for (; !workload.over; done++) {
        result = compute(done, 1000000);
        atomic_store(&frame_ready, true);
        sem_post(&frames);
    }
    sem_post(&frames);
    return done;
}

static long play(int index) {
    return index ? draw() : display();
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    sem_init(&frames, 0, 0);
    start_clock();
    return print_rate(run_threads(3, play));
}
