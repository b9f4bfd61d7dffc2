#include "views/thread_state.h"

const struct value_name thread_state_names[STATE_COUNT] = {
    [STATE_RUNNING] = {"running", "running"},       [STATE_SPINNING] = {"spinning", "spinning"},
    [STATE_LOCK_WAIT] = {"lock_wait", "lock wait"}, [STATE_IDLE] = {"idle", "waiting for work"},
    [STATE_BLOCKED] = {"blocked", "blocked"},       [STATE_PREEMPTED] = {"preempted", "preempted"},
};
