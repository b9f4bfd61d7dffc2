// Each thread draws a band of a fractal, and nearly all the work is in one band. The fix deals the
// rows out in turn.
#include "workload.h"

#define THREADS 2
#define SIZE 200

static pthread_barrier_t frame_done;
static bool finished;

static long draw_row(int row) {
    long total = 0;
    for (int column = 0; column < SIZE; column++) {
        double real = column * 2.5 / SIZE - 2, imaginary = row * 1.3 / SIZE, x = 0, y = 0;
        for (int step = 0; step < 400 && x * x + y * y < 4; step++, total++) {
            double next = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next;
        }
    }
    return total;
}

static long draw_frames(int index) {
    long frames = 0;
    for (; !finished; frames++) {
        for (int i = 0; i < SIZE / THREADS; i++)
            result = draw_row(workload.fixed ? i * THREADS + index : index * SIZE / THREADS + i);
        pthread_barrier_wait(&frame_done);
        if (index == 0)
            finished = workload.over;
        pthread_barrier_wait(&frame_done);
    }
    return frames;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    pthread_barrier_init(&frame_done, NULL, THREADS);
    start_clock();
    return print_rate(run_threads(THREADS, draw_frames));
}
