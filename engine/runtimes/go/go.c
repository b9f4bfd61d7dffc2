// Go.
#include "program/runtime.h"

static const struct lock_function lock_functions[] = {
    {"runtime.notesleep", WAIT_CONDITION}, // idle threads
    {"runtime.notetsleep", WAIT_CONDITION},
    {0},
};

const struct runtime go_runtime = {
    .lock_functions = lock_functions,
};
