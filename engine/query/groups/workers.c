#include "query/groups/workers.h"

#include "base/array.h"
#include "base/recovery.h"
#include "base/text.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    STACK_BYTES = 1 << 20
};

struct crew {
    worker_task *run;
    void *context;
    size_t tasks;
    atomic_size_t next;
    _Atomic(struct error *) error;
    atomic_bool ran_out_of_memory;
    cpu_set_t allowed;
};

struct helper {
    struct crew *crew;
    unsigned worker;
    bool placed;
    pthread_t thread;
};

static void take_tasks(void *context) {
    const struct helper *helper = context;
    struct crew *crew = helper->crew;
    while (!atomic_load(&crew->error) && !atomic_load(&crew->ran_out_of_memory)) {
        size_t task = atomic_fetch_add(&crew->next, 1);
        if (task >= crew->tasks)
            return;
        struct error *error = crew->run(crew->context, helper->worker, task), *none = NULL;
        if (error && !atomic_compare_exchange_strong(&crew->error, &none, error))
            error_destroy(error);
    }
}

// No thread may leave workers_run() while others still work on its stack.
static void work(struct helper *helper) {
    if (!run_with_recovery(take_tasks, helper))
        atomic_store(&helper->crew->ran_out_of_memory, true);
}

static void *helper_main(void *argument) {
    struct helper *helper = argument;
    if (helper->placed)
        sched_setaffinity(0, sizeof(cpu_set_t), &helper->crew->allowed);
    work(helper);
    return NULL;
}

// A query is often over before the scheduler would move a new thread off its creator's CPU, so
// each helper is born on another one, and only then set free.
static bool start_helper(struct helper *helper) {
    cpu_set_t elsewhere = helper->crew->allowed;
    int here = sched_getcpu();
    if (here >= 0 && here < CPU_SETSIZE)
        CPU_CLR(here, &elsewhere);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    helper->placed = CPU_COUNT(&elsewhere) > 0 &&
                     !pthread_attr_setaffinity_np(&attributes, sizeof elsewhere, &elsewhere);
    bool started = !pthread_create(&helper->thread, &attributes, helper_main, helper);
    pthread_attr_destroy(&attributes);
    return started;
}

struct error *workers_run(unsigned workers, size_t tasks, worker_task *run, void *context) {
    struct crew crew = {.run = run, .context = context, .tasks = tasks};
    struct helper helpers[WORKERS_LIMIT];
    unsigned wanted = min_u64(min_u64(workers, tasks), WORKERS_LIMIT), started = 0;
    if (wanted > 1 && sched_getaffinity(0, sizeof crew.allowed, &crew.allowed))
        CPU_ZERO(&crew.allowed);
    for (; started + 1 < wanted; started++) {
        helpers[started] = (struct helper){.crew = &crew, .worker = started + 1};
        if (!start_helper(&helpers[started]))
            break; // fewer threads do the same work
    }
    work(&(struct helper){&crew});
    for (unsigned i = 0; i < started; i++)
        pthread_join(helpers[i].thread, NULL);
    if (crew.ran_out_of_memory)
        out_of_memory();
    return crew.error;
}

struct error *workers_default_count(unsigned *count) {
    const char *setting = getenv("MOBJ_THREADS");
    uint64_t number = 1;
    cpu_set_t allowed;
    if (setting && *setting) {
        if (!parse_number(setting, &number) || number < 1 || number > WORKERS_LIMIT)
            return error_usage("MOBJ_THREADS must be a number from 1 to %d", WORKERS_LIMIT);
    } else if (!sched_getaffinity(0, sizeof allowed, &allowed)) {
        number = min_u64(CPU_COUNT(&allowed), WORKERS_LIMIT);
    }
    *count = number;
    return NULL;
}
