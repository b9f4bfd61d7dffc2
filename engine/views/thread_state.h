// What a thread can be doing, and for how long.
#pragma once

#include "store/event.h"

enum thread_state {
    STATE_RUNNING,
    STATE_SPINNING,
    STATE_LOCK_WAIT, // adds up to `sync`
    STATE_IDLE,      // waiting for work; adds up to `idle`
    STATE_BLOCKED,
    STATE_PREEMPTED,
    STATE_COUNT
};

// `constant` is the name in JSON and CSV.
extern const struct value_name thread_state_names[STATE_COUNT];

struct time_range {
    uint64_t from, to; // as TSTAMP; `to` is outside it
};
