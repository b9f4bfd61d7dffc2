// Runs numbered tasks on several threads, of which the caller's is one.
#pragma once

#include "base/error.h"

enum {
    WORKERS_LIMIT = 256
};

// `worker` is below the number of workers; no two calls share it at once.
typedef struct error *worker_task(void *context, unsigned worker, size_t task);

// Tasks start in their order. After a failure no more start, and the first error is returned.
MUST_CHECK struct error *workers_run(unsigned workers, size_t tasks, worker_task *run,
                                     void *context);

// MOBJ_THREADS, else one for each CPU that this process may use.
MUST_CHECK struct error *workers_default_count(unsigned *count);
