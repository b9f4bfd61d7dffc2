// Programs whose cost lies in the kernel, or in polling: kernel_cases CASE THREADS SECONDS.
// Prints its own count of faults, and its CPU time.
#include "sample.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CASE __attribute__((noinline)) static void
#define UNTIL_STOPPED while (!atomic_load_explicit(&stop, memory_order_relaxed))

enum {
    REGION_BYTES = 256 << 10,
    PAGE_BYTES = 4096,
    ONCE_BYTES = 128 << 20,
    PRIVATE_32_BITS = 0x82,
    NOT_OFFERED = 77,
};

static _Alignas(128) atomic_bool stop;
static _Alignas(128) atomic_int word;
static int file, ends[2];

static void check(long result) {
    if (result < 0 && errno != EAGAIN) {
        perror("kernel_cases");
        exit(1);
    }
}

CASE descriptors(void) {
    UNTIL_STOPPED
    check(close(dup(file)));
}

CASE one_pipe(void) {
    char bytes[512] = {0};
    UNTIL_STOPPED {
        check(write(ends[1], bytes, sizeof bytes));
        check(read(ends[0], bytes, sizeof bytes));
    }
}

CASE one_futex(void) {
    UNTIL_STOPPED
    syscall(SYS_futex, &word, FUTEX_CMP_REQUEUE_PRIVATE, 1, 1, &word, 0);
}

CASE one_file(void) {
    char bytes[PAGE_BYTES] = {0};
    UNTIL_STOPPED
    check(pwrite(file, bytes, sizeof bytes, 0));
}

CASE one_path(void) {
    struct stat status;
    UNTIL_STOPPED
    check(stat("/usr/lib", &status));
}

CASE protect(void) {
    char *region = mmap(NULL, 3 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    UNTIL_STOPPED {
        check(mprotect(region + PAGE_BYTES, PAGE_BYTES, PROT_READ));
        check(mprotect(region + PAGE_BYTES, PAGE_BYTES, PROT_NONE));
    }
}

CASE give_back(void) {
    char *region = aligned_alloc(PAGE_BYTES, REGION_BYTES);
    UNTIL_STOPPED {
        for (size_t at = 0; at < REGION_BYTES; at += PAGE_BYTES)
            ((volatile char *)region)[at] = 1;
        check(madvise(region, REGION_BYTES, MADV_DONTNEED));
    }
}

CASE tiny_writes(void) {
    int sink = open("/dev/null", O_WRONLY);
    UNTIL_STOPPED
    check(write(sink, "x", 1));
}

CASE large_reads(void) {
    static _Thread_local char bytes[16 << 10];
    int zeros = open("/dev/urandom", O_RDONLY);
    UNTIL_STOPPED
    check(read(zeros, bytes, sizeof bytes));
}

CASE by_number(void) {
    UNTIL_STOPPED
    syscall(SYS_getppid);
}

CASE empty_polls(void) {
    UNTIL_STOPPED
    check(poll(&(struct pollfd){ends[0], POLLIN}, 1, 0));
}

CASE empty_reads(void) {
    int own[2];
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, own));
    for (char byte; !stop;)
        check(recv(own[0], &byte, 1, 0));
}

CASE naps(void) {
    UNTIL_STOPPED
    check(poll(NULL, 0, 1));
}

static _Thread_local volatile unsigned long result = 1;

CASE take_turns(void) {
    UNTIL_STOPPED {
        while (atomic_exchange(&word, 1))
            while (atomic_load_explicit(&word, memory_order_relaxed))
                continue;
        result = compute(result, 20000);
        atomic_store_explicit(&word, 0, memory_order_release);
    }
}

CASE take_turns_yielding(void) {
    UNTIL_STOPPED {
        while (atomic_exchange(&word, 1))
            sched_yield();
        result = compute(result, 20000);
        atomic_store_explicit(&word, 0, memory_order_release);
    }
}

CASE keep_in_step(void) {
    static _Alignas(128) atomic_int arrived, started;
    int steps = atomic_fetch_add(&started, 1) ? 400000 : 40000;
    UNTIL_STOPPED {
        result = compute(result, steps);
        int round = word;
        if (atomic_fetch_add(&arrived, 1) == 1) {
            arrived = 0;
            word = round + 1;
        }
        while (word == round)
            continue;
    }
}

// These two look like polling, and are not.
CASE compute_until_stopped(void) {
    unsigned long value = result;
    UNTIL_STOPPED
    value = compute(value, 1);
    result = value;
}

CASE always_ready(void) {
    word = 1;
    UNTIL_STOPPED
    if (word)
        result++;
}

CASE touch_once(void) {
    volatile char *region =
        mmap(NULL, ONCE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)region, ONCE_BYTES, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < ONCE_BYTES && !stop; at += PAGE_BYTES)
        region[at] = 1;
}

// The calls of futex2, by their numbers, which old headers lack.
CASE wait_in_vector(void) {
    struct {
        uint64_t expected, address;
        uint32_t flags, reserved;
    } waiter = {0, (uintptr_t)&word, PRIVATE_32_BITS};
    exit(syscall(449, &waiter, 1, 0, NULL, 0) < 0 && errno == ENOSYS ? NOT_OFFERED : 1);
}

CASE wait_by_futex2(void) {
    exit(syscall(455, &word, 0, UINT32_MAX, PRIVATE_32_BITS, NULL, 0) < 0 && errno == ENOSYS
             ? NOT_OFFERED
             : 1);
}

CASE tell_the_time(void) {
    struct tm parts;
    for (time_t moment = 0; !stop; moment += 1000)
        result += localtime_r(&moment, &parts)->tm_hour;
}

CASE allocate_blocks(void) {
    void *live[64] = {0};
    for (size_t turn = 0; !stop; turn++) {
        free(live[turn % 64]);
        live[turn % 64] = malloc(1100 + turn * 37 % 1024);
    }
}

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

CASE db_mutex_lock(void) {
    check(-pthread_mutex_lock(&guard));
}

CASE append_to_log(void) {
    UNTIL_STOPPED {
        db_mutex_lock();
        sleep_for(0.001);
        pthread_mutex_unlock(&guard);
        sleep_for(0.0001);
    }
}

#define NAMED(name)                                                                                \
    { #name, name }

static const struct named_case {
    const char *name;
    void (*run)(void);
} cases[] = {
    NAMED(descriptors),
    NAMED(one_pipe),
    NAMED(one_futex),
    NAMED(one_file),
    NAMED(one_path),
    NAMED(protect),
    NAMED(give_back),
    NAMED(tiny_writes),
    NAMED(large_reads),
    NAMED(by_number),
    NAMED(empty_polls),
    NAMED(empty_reads),
    NAMED(naps),
    NAMED(take_turns),
    NAMED(take_turns_yielding),
    NAMED(keep_in_step),
    NAMED(compute_until_stopped),
    NAMED(always_ready),
    NAMED(touch_once),
    NAMED(wait_in_vector),
    NAMED(wait_by_futex2),
    NAMED(tell_the_time),
    NAMED(allocate_blocks),
    NAMED(append_to_log),
};

static const struct named_case *chosen;

static void *run(void *index) {
    chosen->run();
    return index;
}

int main(int argc, char **argv) {
    mallopt(M_ARENA_MAX, 1);
    check(file = memfd_create("file", 0));
    check(pipe2(ends, O_NONBLOCK));
    for (size_t i = 0; argc == 4 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, argv[1]) != 0)
            continue;
        chosen = &cases[i];
        for (long count = strtol(argv[2], NULL, 10); count > 0; count--)
            start_thread(run, &count, "worker");
        sleep_for(strtod(argv[3], NULL));
        stop = true;
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("{\"faults\": %ld, \"cpu\": %.0f}\n", usage.ru_minflt + usage.ru_majflt,
               read_clock(CLOCK_PROCESS_CPUTIME_ID) * 1e9);
        return 0;
    }
    fputs("usage: kernel_cases CASE THREADS SECONDS\n", stderr);
    return 2;
}
