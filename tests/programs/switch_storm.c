// Two threads hand a turn back and forth through a futex as fast as they can, while the main thread
// naps. Prints how long it and the two were off the CPU, and how often the two slept. A thread's
// CPU clock may start when it is woken, well before an idle virtual CPU runs it, so the CPU time of
// the waits is printed too: the two were off the CPU for up to that much longer.
#include "sample.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

_Alignas(64) atomic_int turn;
static atomic_bool stop;
static double off_cpu[2], cpu_in_waits[2];
static long sleeps[2];

__attribute__((noinline)) static void await_turn(long self) {
    while (turn == !self && !stop)
        syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !self, NULL);
}

static void *play(void *argument) {
    long self = *(long *)argument;
    double began = now();
    for (bool last = false; !last;) {
        double before = read_clock(CLOCK_THREAD_CPUTIME_ID);
        await_turn(self);
        cpu_in_waits[self] += read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
        last = stop;
        compute(1, 20000);
        turn = last ? 2 : !self;
        syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
    }
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    sleeps[self] = usage.ru_nvcsw;
    off_cpu[self] = now() - began - read_clock(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

int main(int argc, char **argv) {
    read_options(argc, argv, NULL);
    double began = now();
    long indexes[] = {0, 1};
    pthread_t players[] = {start_thread(play, &indexes[0], "player"),
                           start_thread(play, &indexes[1], "player")};
    while (now() < began + seconds)
        sleep_for(0.005);
    stop = true;
    pthread_join(players[0], NULL);
    pthread_join(players[1], NULL);
    printf("{\"main_off_cpu\": %f, \"off_cpu\": %f, \"cpu_in_waits\": %f, \"sleeps\": %ld}\n",
           now() - began - read_clock(CLOCK_THREAD_CPUTIME_ID), off_cpu[0] + off_cpu[1],
           cpu_in_waits[0] + cpu_in_waits[1], sleeps[0] + sleeps[1]);
    return 0;
}
