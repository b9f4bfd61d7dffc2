// Things for the recorder to follow, chosen by the first argument. Work is measured in CPU time, so
// a busy machine gives as many samples as a quiet one.
#include "sample.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

_Alignas(64) long first_count, second_count;

NAMED void count_for(long *count, double length) {
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + length;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 20000; i++)
            __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

// For each letter on stdin, counts in one variable or the other and then echoes the letter.
static void obey(void) {
    for (int letter; (letter = getchar()) != EOF; fflush(stdout)) {
        if (letter == '1' || letter == '2')
            count_for(letter == '1' ? &first_count : &second_count, 0.08);
        putchar(letter);
    }
}

static void *obey_in_thread(void *unused) {
    obey();
    return unused;
}

static pthread_barrier_t all_there;

static void *join_crowd(void *unused) {
    pthread_barrier_wait(&all_there);
    count_for(&first_count, 0.0012);
    return unused;
}

static void crowd(void) {
    static pthread_t threads[1000];
    pthread_barrier_init(&all_there, NULL, 1000);
    for (int i = 0; i < 1000; i++)
        if (pthread_create(&threads[i], NULL, join_crowd, NULL))
            exit(77);
    for (int i = 0; i < 1000; i++)
        pthread_join(threads[i], NULL);
}

static void children(void) {
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            execl("/proc/self/exe", "child", "child", (char *)NULL);
            _exit(1);
        }
        wait(NULL);
    }
    count_for(&first_count, 0.03);
}

static long huge_kilobytes(void) {
    char line[256];
    long kilobytes = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strstr(line, "AnonHugePages:") == line)
            kilobytes = strtol(strchr(line, ':') + 1, NULL, 10);
    return kilobytes;
}

static void huge_page(void) {
    size_t size = (size_t)getpagesize() * (size_t)getpagesize() / 8;
    char *memory = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long *count = (long *)(((uintptr_t)memory + size - 1) & ~(size - 1));
    madvise(count, size, MADV_HUGEPAGE);
    count[0] = 1;
    if (huge_kilobytes() == 0)
        exit(77);
    count_for(count + 5000, 0.06);
    count_for(&first_count, 0.06);
    printf("%p %zu\n", (void *)(count + 5000), size);
}

static void library(const char *path) {
    void *handle = dlopen(path, RTLD_NOW);
    void (*count)(long *, double) = (void (*)(long *, double))dlsym(handle, "count_for");
    count(dlsym(handle, "second_count"), 0.06);
    dlclose(handle);
}

static void vdso(void) {
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < 0.08)
        for (int i = 0; i < 10000; i++)
            now();
}

static void generated_code(void) {
    // 1: lock incq (%rdi); dec %rsi; jnz 1b; ret
    static const unsigned char code[] = {0xf0, 0x48, 0xff, 0x07, 0x48,
                                         0xff, 0xce, 0x75, 0xf7, 0xc3};
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof code);
    if (mprotect(memory, 4096, PROT_READ | PROT_EXEC))
        exit(77);
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < 0.08)
        ((void (*)(long *, long))memory)(&first_count, 100000);
    printf("%p\n", memory);
}

pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER, quiet_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
pthread_rwlock_t held_rwlock = PTHREAD_RWLOCK_INITIALIZER;

NAMED static void *await_mutex(void *unused) {
    pthread_mutex_lock(&held_mutex);
    return unused;
}

NAMED static void *await_rwlock(void *unused) {
    pthread_rwlock_rdlock(&held_rwlock);
    return unused;
}

NAMED static void *await_condition(void *unused) {
    pthread_mutex_lock(&quiet_mutex);
    for (;;)
        pthread_cond_wait(&never_signalled, &quiet_mutex);
    return unused;
}

NAMED static void *await_thread(void *thread) {
    pthread_join(*(pthread_t *)thread, NULL);
    return NULL;
}

// Four threads wait for good, each in its own way, until stdin ends.
static void deadlock(void) {
    pthread_t threads[4];
    pthread_mutex_lock(&held_mutex);
    pthread_rwlock_wrlock(&held_rwlock);
    pthread_create(&threads[0], NULL, await_mutex, NULL);
    pthread_create(&threads[1], NULL, await_rwlock, NULL);
    pthread_create(&threads[2], NULL, await_condition, NULL);
    pthread_create(&threads[3], NULL, await_thread, &threads[0]);
    obey();
    _exit(0);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (strcmp(name, "obey") == 0 && pthread_create(&thread, NULL, obey_in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    else if (strcmp(name, "count") == 0)
        count_for(&first_count, strtod(argv[2], NULL));
    else if (strcmp(name, "crowd") == 0)
        crowd();
    else if (strcmp(name, "children") == 0)
        children();
    else if (strcmp(name, "child") == 0)
        count_for(&second_count, 0.005);
    else if (strcmp(name, "huge") == 0)
        huge_page();
    else if (strcmp(name, "library") == 0)
        library(argv[2]);
    else if (strcmp(name, "vdso") == 0)
        vdso();
    else if (strcmp(name, "generated") == 0)
        generated_code();
    else if (strcmp(name, "deadlock") == 0)
        deadlock();
    else
        return 2;
    return 0;
}
