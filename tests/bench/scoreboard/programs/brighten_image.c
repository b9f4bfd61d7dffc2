// An image stored by rows is edited with x as the outer loop.
#include "workload.h"

#define WIDTH 3840
#define HEIGHT 2160

static uint32_t *pixels;

static void brighten(int first, int end) {
    for (int x = 0; x < WIDTH; x++)
        for (int y = first; y < end; y++)
            pixels[y * WIDTH + x] += 0x010101;
}

static void brighten_by_rows(int first, int end) {
    for (int y = first; y < end; y++)
        for (int x = 0; x < WIDTH; x++)
            pixels[y * WIDTH + x] += 0x010101;
}

static long edit_half(int index) {
    long done = 0;
    for (; !workload.over; done++)
        (workload.fixed ? brighten_by_rows : brighten)(index * HEIGHT / 2,
                                                       (index + 1) * HEIGHT / 2);
    return done;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    pixels = allocate((size_t)WIDTH * HEIGHT, sizeof *pixels);
    memset(pixels, 1, sizeof *pixels * WIDTH * HEIGHT);
    start_clock();
    return print_rate(run_threads(2, edit_half));
}
