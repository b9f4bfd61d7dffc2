// Writers that only a watchpoint finds, and a program that wants the debug registers itself.
// Usage: watch_cases CASE SECONDS
#include "sample.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINE = 128,
    BATCH = 20000
};

struct board {
    _Alignas(LINE) int limit;
    int served;
};

static volatile struct board own_board, *board = &own_board;
static double deadline;

// The load waits for the last one, so that it draws samples even when it hits.
__attribute__((noinline)) static void read_board(volatile struct board *read) {
    while (now() < deadline)
        for (int i = 0; i < BATCH; i++)
            read += read->limit;
}

__attribute__((noinline)) static void write_board(volatile struct board *written, long steps) {
    for (uint64_t value = 1; now() < deadline;)
        for (long done = 0; done < BATCH; done += steps)
            written->served = (int)(value = compute(value, steps));
}

static void *read_or_write(void *argument) {
    *(long *)argument ? write_board(board, 200) : read_board(board);
    return NULL;
}

static void *read_or_seldom_write(void *argument) {
    if (!*(long *)argument)
        read_board(board);
    while (now() < deadline)
        for (int burst = (int)compute(0, 2000000) & 0; burst < 20; burst++)
            board->served = burst;
    return NULL;
}

static void *only_write(void *unused) {
    write_board(board, 200);
    return unused;
}

static void *only_read(void *unused) {
    read_board(board);
    return unused;
}

// Each process has the memory at an address of its own.
static void across_processes(void) {
    int file = memfd_create("board", 0);
    if (ftruncate(file, 4096) != 0)
        exit(1);
    void *views[2];
    for (int i = 0; i < 2; i++)
        views[i] = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    long index = fork() == 0;
    board = views[index];
    munmap(views[!index], 4096);
    pthread_join(start_thread(index ? only_write : only_read, &index, index ? "writer" : "reader"),
                 NULL);
    wait(NULL);
}

_Alignas(LINE) volatile long progress[2];

// The lock is the thread's own, but taking it waits for the store before it.
static void *report_progress(void *argument) {
    long index = *(long *)argument;
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    while (now() < deadline)
        for (int i = 0; i < BATCH; i++) {
            progress[index] = i;
            compute(1, 5);
            pthread_mutex_lock(&own);
            pthread_mutex_unlock(&own);
        }
    return NULL;
}

static bool gets_four_watchpoints(void) {
    static long words[4];
    int descriptors[4], count = 0;
    for (; count < 4; count++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                       .size = sizeof attr,
                                       .bp_type = HW_BREAKPOINT_W,
                                       .bp_addr = (uintptr_t)&words[count],
                                       .bp_len = 8,
                                       .exclude_kernel = 1,
                                       .exclude_hv = 1};
        if ((descriptors[count] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)) < 0)
            break;
    }
    for (int i = 0; i < count; i++)
        close(descriptors[i]);
    return count == 4;
}

static void *read_or_take_registers(void *argument) {
    int tries = 0, got = 0;
    if (!*(long *)argument)
        return only_read(NULL);
    for (; now() < deadline; tries++) {
        for (int i = 0; i < BATCH; i++)
            board->served = (int)compute(1, 200);
        got += gets_four_watchpoints();
    }
    printf("%d %d\n", got, tries);
    return NULL;
}

// Returns in the child, which the parent traces as a debugger would.
static void become_traced(void) {
    pid_t child = fork();
    if (child == 0 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
        return;
    int status = 1 << 8;
    while (child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status))
        ptrace(PTRACE_CONT, child, 0, 0);
    exit(WEXITSTATUS(status));
}

int main(int argc, char **argv) {
    const char *name = argc == 3 ? argv[1] : "";
    deadline = now() + strtod(argv[argc - 1], NULL);
    if (strcmp(name, "traced") == 0)
        become_traced();
    if (strcmp(name, "processes") == 0)
        across_processes();
    else if (strcmp(name, "one-word") == 0 || strcmp(name, "traced") == 0)
        run_workers(read_or_write, 2);
    else if (strcmp(name, "seldom") == 0)
        run_workers(read_or_seldom_write, 2);
    else if (strcmp(name, "drift") == 0)
        run_workers(report_progress, 2);
    else if (strcmp(name, "registers") == 0)
        run_workers(read_or_take_registers, 2);
    else
        return 2;
    return 0;
}
