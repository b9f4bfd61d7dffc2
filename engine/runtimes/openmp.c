// OpenMP, with GNU's library or LLVM's.
#include "program/runtime.h"

static const struct lock_function lock_functions[] = {
    {"gomp_barrier_wait", WAIT_BARRIER},
    {"gomp_team_barrier_wait", WAIT_BARRIER},
    {0},
};

const struct runtime openmp_runtime = {
    .libraries = NAMES("libgomp", "libomp"),
    .lock_functions = lock_functions,
};
