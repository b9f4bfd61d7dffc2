// Every job marks its progress by renaming a file in one folder, which the kernel locks for each
// rename. The fix marks every thousandth step.
#include "workload.h"
#include <fcntl.h>

static void mark_progress(const char *from, const char *to) {
    require(!rename(from, to), "rename");
}

static long run_job(int index) {
    char names[2][32];
    long done = 0, marks = 0, steps = workload.fixed ? 1000 : 1;
    for (int i = 0; i < 2; i++)
        snprintf(names[i], sizeof names[i], "job%d.%d", index, i);
    require(!close(creat(names[0], 0600)), "creat");
    for (; !workload.over; done += steps, marks++) {
        result = compute(done, steps * 200);
        mark_progress(names[marks % 2], names[(marks + 1) % 2]);
    }
    unlink(names[marks % 2]);
    return done;
}

int main(int argc, char **argv) {
    char folder[] = "/tmp/spool.XXXXXX";
    read_arguments(argc, argv);
    require(mkdtemp(folder) && !chdir(folder), folder);
    start_clock();
    long done = run_threads(4, run_job);
    rmdir(folder);
    return print_rate(done);
}
