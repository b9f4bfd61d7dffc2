// Spends CPU time wherever the signal source has to follow: in a thread that masks every signal, in
// a C11 thread, in a library that is unloaded again, in a child and after an exec.
#include "sample.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define LENGTH 0.1

#define BURNER(name, target)                                                                       \
    __attribute__((noinline, noclone, no_icf)) static void name(void) {                            \
        double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + LENGTH;                                 \
        while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)                                          \
            for (int i = 0; i < 50000; i++)                                                        \
                __atomic_fetch_add(&(target), 1, __ATOMIC_SEQ_CST);                                \
    }

long counter;
__thread long own_counter;

BURNER(in_masked_thread, own_counter)
BURNER(in_c11_thread, counter)
BURNER(in_child, counter)
BURNER(after_exec, counter)

static void *run_masked(void *unused) {
    prctl(PR_SET_NAME, "masked");
    printf("%p\n", (void *)&own_counter);
    in_masked_thread();
    return unused;
}

static int run_c11(void *unused) {
    in_c11_thread();
    return unused != NULL;
}

static void use_library(void) {
    void *library = dlopen("libm.so.6", RTLD_NOW);
    double (*gamma)(double) = dlsym(library, "tgamma");
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + LENGTH;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 1; i < 5000; i++)
            gamma(i / 99.0);
    dlclose(library);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        timer_t timer; // for this, libc starts the first thread by itself
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD}, &timer);
        after_exec();
        return 0;
    }
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_t masked;
    pthread_create(&masked, NULL, run_masked, NULL);
    thrd_t c11;
    thrd_create(&c11, run_c11, NULL);
    pthread_join(masked, NULL);
    thrd_join(c11, NULL);
    fflush(stdout);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    use_library();
    wait(NULL);
    execl(argv[0], argv[0], "again", NULL);
    return 1;
}
