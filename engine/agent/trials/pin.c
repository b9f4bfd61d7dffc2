// Preloaded by `mobj try pin`: holds each new thread to one CPU, taking them in turn. The first
// thread stays free, since a program sizes its pools by the CPUs that this one may use.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

struct beginning {
    void *(*body)(void *), *argument;
    unsigned turn;
    cpu_set_t creators_freedom;
};

// The CPUs that a thread could use before it was pinned, which its own threads take turns at.
static _Thread_local cpu_set_t freedom;

static void *begin_pinned(void *given) {
    struct beginning beginning = *(struct beginning *)given;
    free(given);
    cpu_set_t own = beginning.creators_freedom;
    if (!CPU_COUNT(&own))
        sched_getaffinity(0, sizeof own, &own);
    if (CPU_COUNT(&own) > 1) { // else the program has placed it
        freedom = own;
        unsigned skipped = beginning.turn % (unsigned)CPU_COUNT(&own);
        cpu_set_t chosen;
        CPU_ZERO(&chosen);
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &own) && skipped-- == 0)
                CPU_SET(cpu, &chosen);
        sched_setaffinity(0, sizeof chosen, &chosen);
    }
    return beginning.body(beginning.argument);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    static atomic_uint turns = 1;
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    struct beginning *beginning = malloc(sizeof *beginning);
    if (!beginning)
        return next(newthread, attr, start_routine, arg);
    *beginning = (struct beginning){start_routine, arg, turns++, freedom};
    int failure = next(newthread, attr, begin_pinned, beginning);
    if (failure)
        free(beginning);
    return failure;
}
