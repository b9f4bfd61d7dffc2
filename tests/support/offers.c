#include "offers.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long watched_word;

static void touch(void) {
    watched_word++;
}

static void (*volatile watched_function)(void) = touch;

// The count while the watched function runs, or -1 when the event cannot be opened.
static int64_t count(struct perf_event_attr attr, int pid, int cpu) {
    attr.size = sizeof attr;
    attr.exclude_hv = 1;
    int event = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
    if (event < 0)
        return -1;
    watched_function();
    int64_t counted;
    bool is_read = read(event, &counted, sizeof counted) == sizeof counted;
    close(event);
    return is_read ? counted : -1;
}

static bool counts_own(struct perf_event_attr attr) {
    attr.exclude_kernel = 1;
    return count(attr, 0, -1) > 0;
}

static bool user_mode(void) {
    return counts_own((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE});
}

static bool all_cpus(void) {
    return count((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1, sched_getcpu()) >= 0;
}

static bool counters(void) {
    return counts_own((struct perf_event_attr){.type = PERF_TYPE_HARDWARE});
}

static bool breakpoints(void) {
    return counts_own((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                               .bp_type = HW_BREAKPOINT_X,
                                               .bp_addr = (uintptr_t)touch,
                                               .bp_len = sizeof(long)});
}

static bool watchpoints(void) {
    return counts_own((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                               .bp_type = HW_BREAKPOINT_W,
                                               .bp_addr = (uintptr_t)&watched_word,
                                               .bp_len = sizeof watched_word});
}

static bool kernel_mode(void) {
    return count((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, 0, -1) >= 0;
}

static bool named_kernel(void) {
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return false;
    char line[512] = "0";
    while (fgets(line, sizeof line, symbols) && !strstr(line, " T "))
        continue;
    fclose(symbols);
    return strtoull(line, NULL, 16) && kernel_mode();
}

static bool tracepoint(const char *path) {
    int tracefs = open("/sys/kernel/tracing/events/..", O_PATH), context = -1;
    if (tracefs < 0) {
        context = (int)syscall(SYS_fsopen, "tracefs", 0);
        syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
        tracefs = (int)syscall(SYS_fsmount, context, 0, 0);
    }
    bool is_there = tracefs >= 0 && faccessat(tracefs, path, R_OK, 0) == 0;
    if (tracefs >= 0)
        close(tracefs);
    if (context >= 0)
        close(context);
    return is_there && named_kernel();
}

static bool wakings(void) {
    return tracepoint("events/sched/sched_waking/format");
}

static bool contentions(void) {
    return tracepoint("events/lock/contention_begin/format");
}

static bool frames(void) {
    uint64_t entry = 0, page = (uintptr_t)&entry / (uint64_t)getpagesize();
    int map = open("/proc/self/pagemap", O_RDONLY);
    if (map < 0)
        return false;
    bool is_read = pread(map, &entry, sizeof entry, (off_t)(page * sizeof entry)) == sizeof entry;
    close(map);
    return is_read && entry << 9; // the frame is in the low 55 bits
}

static bool childs_call(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    char path[64], first;
    snprintf(path, sizeof path, "/proc/%d/syscall", child);
    int file = open(path, O_RDONLY);
    bool is_read = file >= 0 && read(file, &first, 1) == 1;
    if (file >= 0)
        close(file);
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    return is_read;
}

static bool cpu_timers(void) {
    timer_t timer;
    return !timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer) && !timer_delete(timer);
}

static const struct {
    const char *name;
    bool (*works)(void);
    const char *otherwise;
} offers[] = {
    {"clock", user_mode, "perf_event_open is denied here"},
    {"thread-states", user_mode, "perf_event_open is denied here"},
    {"pid", user_mode, "perf_event_open is denied here"},
    {"all", all_cpus, "events on a whole CPU are denied here"},
    {"counters", counters, "this machine has no PMU"},
    {"breakpoints", breakpoints, "execution breakpoints do not work here"},
    {"watchpoints", watchpoints, "watchpoints do not work here"},
    {"kernel-mode", kernel_mode, "the kernel may not be sampled"},
    {"kernel", named_kernel, "the kernel may not be sampled, or hides its symbols"},
    {"wait-stacks", named_kernel, "the kernel may not be sampled, or hides its symbols"},
    {"wakers", wakings, "the tracepoint sched_waking cannot be had"},
    {"kernel-locks", contentions, "the tracepoint contention_begin cannot be had"},
    {"physical-addresses", frames, "pagemap hides physical addresses"},
    {"wait-polling", childs_call, "a child's /proc/PID/syscall cannot be read"},
    {"agent", cpu_timers, "there are no CPU-time timers"},
};

const char *why_not_offered(const char *name) {
    for (size_t index = 0; index < sizeof offers / sizeof *offers; index++)
        if (strcmp(offers[index].name, name) == 0)
            return offers[index].works() ? NULL : offers[index].otherwise;
    fprintf(stderr, "no probe is called %s; add one to %s\n", name, __FILE__);
    abort();
}
