// What states.c, which follows switch records, shares with states_polling.c.
#pragma once

#include "collect/allowance.h"
#include "collect/states.h"

// An interval of this length is always written, and for itself alone.
#define LONG_INTERVAL (50 * MILLISECOND)

enum activity {
    ACTIVITY_UNKNOWN,
    ACTIVITY_RUNNING,
    ACTIVITY_BLOCKED,
    ACTIVITY_PREEMPTED,
};

enum {
    LENGTH_CLASSES = 8 // each four times as long as the one before
};

// A thread's short intervals of like length, to be written as one. The last of them whose stack was
// seen stands for the rest.
struct tally {
    uint64_t first, count, time;
    uint64_t stack, stack_seen_at;
};

struct thread_state {
    uint32_t pid, tid;
    size_t place;           // in `list`
    uint64_t thread, space; // catalog ids
    enum activity activity;
    uint64_t unknown_since;
    bool in_doubt; // /proc is to be asked what it does

    // The interval that is open.
    uint64_t began, written_to;
    uint64_t cpu; // or NO_NUMBER
    bool has_details, was_asked_about;
    struct event details;
    uint64_t period;  // how many waits it stands for if it is short; 0 when polls decide that
    uint64_t spacing; // of the poll that met it, or 0

    uint64_t sampled_period;                 // of the switch sample that awaits its record, or 0
    struct tally tallies[2][LENGTH_CLASSES]; // blocked, then preempted

    uint64_t last_turn;            // of the polls
    uint64_t confirmed;            // without switch records: when it was last seen, or 0
    struct schedule_counts counts; // at that time
};

struct states {
    struct collector *collector;
    enum state_source source;
    uint32_t own_pid;
    bool paused, in_storm;
    struct map by_tid;
    ARRAY(struct thread_state *) list;
    size_t next_turn; // in `list`
    uint64_t draws;
    struct allowance extra_looks;
};

struct thread_state *states_find(const struct states *states, uint32_t tid); // or NULL
void interval_open(struct thread_state *state, enum activity activity, uint64_t time);
void interval_close(struct states *states, struct thread_state *state, uint64_t time);
void tally_add(struct states *states, struct thread_state *state, enum activity activity,
               uint64_t began, uint64_t length);
