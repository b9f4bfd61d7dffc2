// Each frame gets a new vector, so large that malloc maps and unmaps it. The fix keeps one.
#include "workload.h"
#include <vector>

static const size_t FRAME_BYTES = 36 << 20;

static void paint(std::vector<char> &frame, long number) {
    memset(frame.data(), (int)number, frame.size());
    result = compute(frame[number], 1000000);
}

static void render_frame(long number) {
    std::vector<char> frame(FRAME_BYTES);
    paint(frame, number);
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    std::vector<char> kept(workload.fixed ? FRAME_BYTES : 0);
    long done = 0;
    for (start_clock(); !workload.over; done++)
        workload.fixed ? paint(kept, done) : render_frame(done);
    return print_rate(done);
}
